package dev.tidemark.dialect.postgres;

import static dev.tidemark.dialect.postgres.TextConverter.require;

import dev.tidemark.event.TypedTape;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/**
 * Reads dates and times in the ISO style and intervals in the {@code postgres} style. PostgreSQL's
 * calendar is Gregorian also before 1582, as that of {@code java.time} is. For one thread.
 */
final class TimeText {
  private static final long SECOND = 1_000_000;
  private static final long MINUTE = 60 * SECOND;
  private static final long HOUR = 60 * MINUTE;
  private static final long DAY = 24 * HOUR;

  /** What the table holds for an infinite date. */
  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private static final long FIRST_DAY = LocalDate.of(1, 1, 1).toEpochDay();

  /** Events use counts from here on for infinity. It is in the year 294247. */
  private static final long INFINITE_MICROS = 9223372036825200000L;

  /** The places in {@code 2025-03-01 10:00:00}. */
  private static final int DATE_END = 10;

  private static final int SECONDS_END = 19;

  private final byte[] iso = new byte[SECONDS_END + ".000000Z".length()];
  private byte[] text = {};
  private int at;
  private int end;

  /** PostgreSQL keeps the three apart, since months and days differ in length. */
  record Interval(long months, long days, long micros) {
    long toMicros() {
      require(months == 0);
      return Math.addExact(Math.multiplyExact(days, DAY), micros);
    }

    String toIso() {
      return "P%sY%sM%sDT%sH%sM%sS"
          .formatted(
              months / 12,
              months % 12,
              days,
              micros / HOUR,
              micros % HOUR / MINUTE,
              BigDecimal.valueOf(micros % MINUTE, 6).stripTrailingZeros().toPlainString());
    }
  }

  TimeText of(byte[] next, int from, int to) {
    text = next;
    at = from;
    end = to;
    return this;
  }

  /** In days since 1970. */
  long date() {
    if (isInfinite()) {
      return text[at] == '-' ? FIRST_DAY : LAST_DAY;
    }
    int year = (int) number();
    // There is no year 0 before Christ.
    return LocalDate.of(isBeforeChrist() ? 1 - year : year, (int) after('-'), (int) after('-'))
        .toEpochDay();
  }

  /** In microseconds, with the sign and the long hours of an interval. */
  long time() {
    int sign = sign();
    long hours = sign * number() * HOUR;
    long micros = after(':') * MINUTE + after(':') * SECOND;
    if (skip('.')) {
      for (long unit = SECOND / 10; isAtDigit(); unit /= 10) {
        micros += (text[at++] - '0') * unit;
      }
    }
    return hours + sign * micros;
  }

  String timeInUtc() {
    long time = time();
    require(time < DAY);
    return LocalTime.ofNanoOfDay(Math.floorMod(time - offset(), DAY) * 1000)
        .atOffset(ZoneOffset.UTC)
        .format(DateTimeFormatter.ISO_OFFSET_TIME);
  }

  /** In microseconds since 1970. */
  long timestamp() {
    if (isInfinite()) {
      return text[at] == '-' ? Long.MIN_VALUE : Long.MAX_VALUE;
    }
    long day = Math.multiplyExact(date(), DAY);
    require(skip(' '));
    long micros = Math.addExact(day, time() - offset());
    require(micros < INFINITE_MICROS);
    return micros;
  }

  /** As {@link Instant#toString} spells it. */
  void writeInstant(TypedTape tape) {
    int length = end - at - "+00".length();
    if (isInfinite()) {
      tape.writeString(text, at, end);
    } else if (text[at + 4] == '-' && isUtcAt(at + length)) {
      System.arraycopy(text, at, iso, 0, length);
      iso[DATE_END] = 'T';
      while (length > SECONDS_END && (length - SECONDS_END - 1) % 3 != 0) {
        iso[length++] = '0';
      }
      iso[length++] = 'Z';
      tape.writeString(iso, 0, length);
    } else {
      long micros = timestamp();
      tape.writeString(Instant.ofEpochSecond(micros / SECOND, micros % SECOND * 1000).toString());
    }
  }

  /** Such as {@code 1 year 2 mons -3 days +04:05:06}. */
  Interval interval() {
    long months = 0;
    long days = 0;
    while (at < end) {
      int start = at;
      long count = sign() * number();
      if (!skip(' ')) {
        at = start;
        return new Interval(months, days, time());
      }
      switch (text[at]) {
        case 'y' -> months += 12 * count;
        case 'm' -> months += count;
        default -> days = count;
      }
      while (at < end && !skip(' ')) {
        at++;
      }
    }
    return new Interval(months, days, 0);
  }

  private boolean isInfinite() {
    return text[end - 1] == 'y';
  }

  private boolean isBeforeChrist() {
    return text[end - 1] == 'C';
  }

  private boolean isUtcAt(int place) {
    return text[place] == '+' && text[place + 1] == '0' && text[place + 2] == '0';
  }

  /** In microseconds east of UTC; zero if there is none. */
  private long offset() {
    if (at == end || text[at] == ' ') {
      return 0;
    }
    int sign = sign();
    long micros = 0;
    long unit = HOUR;
    do {
      micros += number() * unit;
      unit /= 60;
    } while (skip(':'));
    return sign * micros;
  }

  private int sign() {
    return !skip('+') && skip('-') ? -1 : 1;
  }

  private long after(char separator) {
    require(skip(separator));
    return number();
  }

  private long number() {
    require(isAtDigit());
    long value = 0;
    while (isAtDigit()) {
      value = value * 10 + text[at++] - '0';
    }
    return value;
  }

  private boolean isAtDigit() {
    return at < end && text[at] >= '0' && text[at] <= '9';
  }

  private boolean skip(char expected) {
    boolean found = at < end && text[at] == expected;
    at += found ? 1 : 0;
    return found;
  }
}

package dev.tidemark.debezium;

import dev.tidemark.row.RecordCells;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dates and times, whatever the machine's zone and locale. */
final class Times {
  /** PostgreSQL's infinite timestamps, as its driver and so Debezium give them. */
  private static final long INFINITY = 9223372036825200000L;

  private static final long MINUS_INFINITY = -9223372036832400000L;
  private static final long YEAR_9999_SECONDS = 253_370_764_800L;
  private static final long YEAR_10000_SECONDS = 253_402_300_800L;
  private static final long NANOS_PER_SECOND = 1_000_000_000L;
  private static final Pattern TIME =
      Pattern.compile("(-?)(\\d{1,3}):([0-5]\\d)(?::([0-5]\\d)(?:\\.(\\d{1,9}))?)?Z?");
  private static final DateTimeFormatter TIMESTAMP =
      new DateTimeFormatterBuilder()
          .append(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
          .optionalStart()
          .appendOffset("+HH:mm:ss", "Z")
          .toFormatter(Locale.ROOT)
          .withResolverStyle(ResolverStyle.STRICT);

  private Times() {}

  /**
   * @param unitNanos zero to tell the unit by the number's size
   */
  static long micros(long count, int unitNanos) {
    if (count == INFINITY || count == MINUS_INFINITY) {
      return count;
    }
    int unit = unitNanos == 0 ? unitBySize(count) : unitNanos;
    return unit == 1 ? exactMicros(count) : Math.multiplyExact(count, unit / 1000L);
  }

  /** Right for 1974 to 2286 in any unit, and for the year 9999, which often stands for "never". */
  private static int unitBySize(long count) {
    long size = Math.abs(count);
    if (size < 10_000_000_000L || isLastYear(count)) {
      return 1_000_000_000;
    }
    if (size < 100_000_000_000_000L || isLastYear(count / 1_000)) {
      return 1_000_000;
    }
    return size < 100_000_000_000_000_000L || isLastYear(count / 1_000_000) ? 1_000 : 1;
  }

  private static boolean isLastYear(long seconds) {
    return seconds >= YEAR_9999_SECONDS && seconds < YEAR_10000_SECONDS;
  }

  /** Text without an offset counts as UTC. */
  static long micros(String text) {
    if (text.equals("infinity") || text.equals("-infinity")) {
      return text.startsWith("-") ? MINUS_INFINITY : INFINITY;
    }
    String iso = text.length() == 10 ? text + "T00:00" : text.replace(' ', 'T');
    TemporalAccessor parsed = TIMESTAMP.parse(iso);
    ZoneOffset offset =
        parsed.isSupported(ChronoField.OFFSET_SECONDS) ? ZoneOffset.from(parsed) : ZoneOffset.UTC;
    Instant instant = LocalDateTime.from(parsed).toInstant(offset);
    exactMicros(parsed.getLong(ChronoField.NANO_OF_SECOND));
    return RecordCells.micros(instant);
  }

  private static long exactMicros(long nanos) {
    if (nanos % 1000 != 0) {
      throw new ArithmeticException("Finer than a microsecond");
    }
    return nanos / 1000;
  }

  static long days(String text) {
    return LocalDate.parse(text.endsWith("Z") ? text.substring(0, text.length() - 1) : text)
        .toEpochDay();
  }

  static String timestampText(long count, int unitNanos) {
    long perSecond = NANOS_PER_SECOND / unitNanos;
    long second = Math.floorDiv(count, perSecond);
    long nanosOfDay =
        Math.floorMod(second, 86_400L) * NANOS_PER_SECOND
            + Math.floorMod(count, perSecond) * unitNanos;
    return LocalDate.ofEpochDay(Math.floorDiv(second, 86_400L)) + "T" + timeText(nanosOfDay);
  }

  /**
   * MySQL's times run from -838 to 838 hours. Nine digits appear only where six would lose some.
   */
  static String timeText(long nanos) {
    long size = Math.absExact(nanos);
    long seconds = size / NANOS_PER_SECOND;
    String fraction = Long.toString(NANOS_PER_SECOND + size % NANOS_PER_SECOND);
    return (nanos < 0 ? "-" : "")
        + twoDigits(seconds / 3600)
        + ":"
        + twoDigits(seconds / 60 % 60)
        + ":"
        + twoDigits(seconds % 60)
        + "."
        + fraction.substring(1, size % 1000 == 0 ? 7 : 10);
  }

  static String timeText(String text) {
    Matcher time = TIME.matcher(text);
    if (!time.matches()) {
      throw new DateTimeException("Not a time");
    }
    long seconds =
        Long.parseLong(time.group(2)) * 3600
            + Long.parseLong(time.group(3)) * 60
            + Long.parseLong(Objects.requireNonNullElse(time.group(4), "0"));
    long nanos =
        seconds * NANOS_PER_SECOND
            + Long.parseLong(
                (Objects.requireNonNullElse(time.group(5), "") + "000000000").substring(0, 9));
    return timeText(time.group(1).isEmpty() ? nanos : -nanos);
  }

  private static String twoDigits(long value) {
    return value < 10 ? "0" + value : Long.toString(value);
  }
}

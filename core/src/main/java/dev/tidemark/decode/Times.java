package dev.tidemark.decode;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.IsoTimes;
import dev.tidemark.event.SourceType.Quirk;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dates and times, whatever the machine's zone and locale. */
final class Times {
  /** PostgreSQL's infinite timestamps, as its driver and so Debezium give them. */
  private static final long INFINITY = 9223372036825200000L;

  private static final long MINUS_INFINITY = -9223372036832400000L;

  /**
   * The two in every unit. As nanoseconds they overflow, and from Debezium 3.6 are the extremes.
   */
  private static final long[] INFINITIES = {
    INFINITY, INFINITY / 1000, -29_575_808_000L, Long.MAX_VALUE
  };

  private static final long[] MINUS_INFINITIES = {
    MINUS_INFINITY, MINUS_INFINITY / 1000, 22_375_808_000L, Long.MIN_VALUE
  };

  /** Infinite dates overflow too: in the log, and in a snapshot by the connector's time zone. */
  private static final Set<Integer> INFINITE_DAYS = Set.of(-2147472692, -622191234, -622191233);

  private static final Set<Integer> MINUS_INFINITE_DAYS =
      Set.of(-2147472691, -625821272, -625821271);

  /** What stands for an infinite value: the last and the first that every reader can hold. */
  private static final LocalDate LAST_DAY = LocalDate.of(9999, 12, 31);

  private static final LocalDate FIRST_DAY = LocalDate.of(1, 1, 1);
  private static final long MICROS_PER_DAY = 86_400_000_000L;
  private static final long LAST_MICROS = (LAST_DAY.toEpochDay() + 1) * MICROS_PER_DAY - 1;
  private static final long FIRST_MICROS = FIRST_DAY.toEpochDay() * MICROS_PER_DAY;

  /** What a count of nanoseconds loses each time it overflows. */
  private static final Duration OVERFLOW =
      Duration.ofNanos(Long.MIN_VALUE).negated().multipliedBy(2);

  private static final long YEAR_9999_SECONDS = 253_370_764_800L;
  private static final long YEAR_10000_SECONDS = 253_402_300_800L;
  private static final long NANOS_PER_SECOND = 1_000_000_000L;
  private static final Pattern TIME =
      Pattern.compile("(-?)(\\d{1,3}):([0-5]\\d)(?::([0-5]\\d)(?:\\.(\\d{1,9}))?)?Z?");

  private static final Pattern FINER_THAN_MICROS = Pattern.compile("\\.\\d{6}0*[1-9]");

  private Times() {}

  /**
   * @param unitNanos zero to tell the unit by the number's size
   */
  static long micros(long count, int unitNanos, Quirk quirk) {
    int infinity = infinity(count, unitNanos);
    if (infinity != 0) {
      return infinity > 0 ? LAST_MICROS : FIRST_MICROS;
    }
    int unit = unitNanos == 0 ? unitBySize(count) : unitNanos;
    if (unit != 1) {
      return Math.multiplyExact(count, unit / 1000L);
    }
    Instant instant = ofNanos(count, quirk);
    exactMicros(instant.getLong(ChronoField.NANO_OF_SECOND));
    return RecordCells.micros(instant);
  }

  /** The sign of the infinity that a count stands for, or zero. */
  private static int infinity(long count, int unitNanos) {
    for (int i = 0; i < INFINITIES.length; i++) {
      // The middle two are ordinary times in any other unit.
      boolean inUnit = i == 1 ? unitNanos == 0 || unitNanos == 1_000_000 : i != 2 || unitNanos == 1;
      if (inUnit && (count == INFINITIES[i] || count == MINUS_INFINITIES[i])) {
        return count == INFINITIES[i] ? 1 : -1;
      }
    }
    return 0;
  }

  /**
   * Nanoseconds overflow outside 1677 to 2262. Between the years 1 and 9999, only one reading of a
   * count is a multiple of 100. Where counts need not be, only the first and last day are assumed,
   * which stand for "always" and "never".
   */
  private static Instant ofNanos(long count, Quirk quirk) {
    Instant sent = Instant.EPOCH.plusNanos(count);
    for (int overflows = -4; count % 100 != 0 && overflows <= 14; overflows++) {
      Instant meant = sent.plus(OVERFLOW.multipliedBy(overflows));
      long day = Math.floorDiv(meant.getEpochSecond(), 86_400L);
      boolean extreme = day == FIRST_DAY.toEpochDay() || day == LAST_DAY.toEpochDay();
      boolean inRange = day >= FIRST_DAY.toEpochDay() && day <= LAST_DAY.toEpochDay();
      if (quirk == Quirk.HUNDREDS ? inRange && meant.getNano() % 100 == 0 : extreme) {
        return meant;
      }
    }
    return sent;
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
      return text.startsWith("-") ? FIRST_MICROS : LAST_MICROS;
    }
    Instant instant = IsoTimes.parse(text).toInstant();
    exactMicros(instant.getLong(ChronoField.NANO_OF_SECOND));
    long micros = RecordCells.micros(instant);
    return micros == INFINITY ? LAST_MICROS : micros == MINUS_INFINITY ? FIRST_MICROS : micros;
  }

  private static long exactMicros(long nanos) {
    if (nanos % 1000 != 0) {
      throw new ArithmeticException("Finer than a microsecond");
    }
    return nanos / 1000;
  }

  static long days(String text) {
    if (text.equals("infinity") || text.equals("-infinity")) {
      return (text.startsWith("-") ? FIRST_DAY : LAST_DAY).toEpochDay();
    }
    return days(
        LocalDate.parse(text.endsWith("Z") ? text.substring(0, text.length() - 1) : text)
            .toEpochDay());
  }

  /** A count of days, unless it stands for an infinite date. */
  static long days(long count) {
    if ((int) count > FIRST_DAY.toEpochDay()) {
      return count;
    }
    return INFINITE_DAYS.contains((int) count)
        ? LAST_DAY.toEpochDay()
        : MINUS_INFINITE_DAYS.contains((int) count) ? FIRST_DAY.toEpochDay() : count;
  }

  static String timestampText(long count, int unitNanos, Quirk quirk) {
    Instant instant =
        unitNanos == 1 && infinity(count, unitNanos) == 0
            ? ofNanos(count, quirk)
            : Instant.EPOCH.plus(micros(count, unitNanos, quirk), ChronoUnit.MICROS);
    return timestampText(instant);
  }

  /**
   * Spells an ISO timestamp as {@code alter} spells a stored one, so that a column has one form.
   */
  static String timestampText(String text) {
    return timestampText(
        isFinerThanMicros(text)
            ? IsoTimes.parse(text).toInstant()
            : Instant.EPOCH.plus(micros(text), ChronoUnit.MICROS));
  }

  static boolean isFinerThanMicros(String text) {
    return FINER_THAN_MICROS.matcher(text).find();
  }

  private static String timestampText(Instant instant) {
    LocalDateTime utc = LocalDateTime.ofInstant(instant, ZoneOffset.UTC);
    return utc.toLocalDate() + "T" + timeText(utc.toLocalTime().toNanoOfDay());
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

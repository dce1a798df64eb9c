package dev.tidemark.audit.verify;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAccessor;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.postgresql.PGStatement;

/** Dates and times as events and databases write them. Text without an offset is UTC. */
final class Timestamps {
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final Pattern CLOCK =
      Pattern.compile("(-?)(\\d{1,9}):([0-5]\\d)(?::([0-5]\\d(?:\\.\\d{1,9})?))?Z?");

  /** PostgreSQL's infinite timestamps as Debezium sends them, whatever the column's unit. */
  private static final long INFINITY = PGStatement.DATE_POSITIVE_INFINITY;

  private static final long MINUS_INFINITY = PGStatement.DATE_NEGATIVE_INFINITY;

  /** What the table holds for an infinite value. */
  private static final Instant LAST = Instant.parse("9999-12-31T23:59:59.999999Z");

  private static final Instant FIRST = Instant.parse("0001-01-01T00:00:00Z");

  private Timestamps() {}

  /** Debezium's infinite dates overflow an int, in other ways in a snapshot than in the log. */
  static LocalDate day(long count) {
    return switch ((int) count) {
      case -2147472692, -622191234, -622191233 -> LocalDate.ofInstant(LAST, ZoneOffset.UTC);
      case -2147472691, -625821272, -625821271 -> LocalDate.ofInstant(FIRST, ZoneOffset.UTC);
      default -> LocalDate.ofEpochDay(count);
    };
  }

  static LocalDate day(String text) {
    return day(LocalDate.ofInstant(instant(text), ZoneOffset.UTC).toEpochDay());
  }

  static Instant instant(String text) {
    if (text.equals("infinity") || text.equals("-infinity")) {
      return text.startsWith("-") ? FIRST : LAST;
    }
    String iso = text.strip().replaceFirst(" ", "T");
    if (iso.indexOf('T') < 0) {
      return LocalDate.parse(iso, DateTimeFormatter.ISO_DATE)
          .atStartOfDay()
          .toInstant(ZoneOffset.UTC);
    }
    TemporalAccessor time =
        DateTimeFormatter.ISO_DATE_TIME.parse(
            iso.replaceFirst("(:[\\d.]+[+-]\\d\\d):?(\\d\\d)$", "$1:$2")
                .replaceFirst("(:[\\d.]+[+-]\\d\\d)$", "$1:00"));
    Instant instant =
        time.isSupported(ChronoField.OFFSET_SECONDS)
            ? OffsetDateTime.from(time).toInstant()
            : LocalDateTime.from(time).toInstant(ZoneOffset.UTC);
    return instant.equals(Instant.EPOCH.plus(INFINITY, ChronoUnit.MICROS))
        ? LAST
        : instant.equals(Instant.EPOCH.plus(MINUS_INFINITY, ChronoUnit.MICROS)) ? FIRST : instant;
  }

  /** {@code hundreds} is whether true nanoseconds are a multiple of 100, as SQL Server's are. */
  static Instant instant(long count, ChronoUnit unit, boolean hundreds) {
    if (count == Long.MAX_VALUE || count == INFINITY || count == inUnit(INFINITY, unit)) {
      return LAST;
    }
    if (count == Long.MIN_VALUE
        || count == MINUS_INFINITY
        || count == inUnit(MINUS_INFINITY, unit)) {
      return FIRST;
    }
    Instant sent = Instant.EPOCH.plus(count, unit);
    if (unit != ChronoUnit.NANOS || count % 100 == 0) {
      return sent;
    }
    // The count may have overflowed, any number of times.
    Duration turn = Duration.ofNanos(Long.MAX_VALUE).plusNanos(1).multipliedBy(2);
    return Stream.iterate(
            sent.minus(turn.multipliedBy(4)),
            time -> time.isBefore(LAST.plusNanos(1_000)),
            time -> time.plus(turn))
        .filter(time -> !time.isBefore(FIRST))
        .filter(
            time ->
                hundreds
                    ? time.get(ChronoField.NANO_OF_SECOND) % 100 == 0
                    : Duration.between(FIRST, time).toDays() == 0
                        || Duration.between(time, LAST).toDays() == 0)
        .findFirst()
        .orElse(sent);
  }

  private static long inUnit(long micros, ChronoUnit unit) {
    return unit == ChronoUnit.MILLIS
        ? micros / 1_000
        : unit == ChronoUnit.NANOS ? micros * 1_000 : micros;
  }

  /** A bare timestamp's unit: the first that puts it before 2286 or 5138, or in the year 9999. */
  static ChronoUnit unitOf(long count) {
    if (count == INFINITY / 1_000 || count == MINUS_INFINITY / 1_000) {
      return ChronoUnit.MILLIS;
    }
    for (ChronoUnit unit : List.of(ChronoUnit.SECONDS, ChronoUnit.MILLIS, ChronoUnit.MICROS)) {
      double seconds = count * (unit.getDuration().toNanos() / 1e9);
      boolean never =
          seconds > 0
              && seconds < 1e12
              && instant(count, unit, false).atOffset(ZoneOffset.UTC).getYear() == 9999;
      if (never || Math.abs(seconds) < (unit == ChronoUnit.SECONDS ? 1e10 : 1e11)) {
        return unit;
      }
    }
    return ChronoUnit.NANOS;
  }

  /** A timestamp as a text column holds it. */
  static String text(Instant time) {
    OffsetDateTime utc = time.atOffset(ZoneOffset.UTC);
    return utc.toLocalDate() + "T" + clock(utc.toLocalTime().toNanoOfDay());
  }

  static long micros(LocalDateTime time) {
    return Math.addExact(
        Math.multiplyExact(time.toEpochSecond(ZoneOffset.UTC), MICROS_PER_SECOND),
        time.getLong(ChronoField.MICRO_OF_SECOND));
  }

  /** A time of day as the table holds it. MySQL's may be negative or pass 24 hours. */
  static String clock(long nanos) {
    Duration time = Duration.ofNanos(nanos).abs();
    return String.format(
            Locale.ROOT,
            "%s%02d:%02d:%02d.%09d",
            nanos < 0 ? "-" : "",
            time.toHours(),
            time.toMinutesPart(),
            time.toSecondsPart(),
            time.toNanosPart())
        .replaceFirst("000$", "");
  }

  static long nanosOfClock(String text) {
    Matcher clock = CLOCK.matcher(text);
    if (!clock.matches()) {
      throw new IllegalArgumentException("Not a time of day");
    }
    long minutes = Long.parseLong(clock.group(2)) * 60 + Long.parseLong(clock.group(3));
    long rest =
        clock.group(4) == null ? 0 : new BigDecimal(clock.group(4)).movePointRight(9).longValue();
    return (clock.group(1).isEmpty() ? 1 : -1)
        * Duration.ofMinutes(minutes).plusNanos(rest).toNanos();
  }
}

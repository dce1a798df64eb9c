package dev.tidemark.verify;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.ChronoUnit;
import java.time.temporal.TemporalAccessor;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Dates and times as events and databases write them. Text without an offset is UTC. */
final class Moments {
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final Pattern CLOCK =
      Pattern.compile("(-?)(\\d{1,9}):([0-5]\\d)(?::([0-5]\\d(?:\\.\\d{1,9})?))?Z?");

  private Moments() {}

  static Instant instant(String text) {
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
    return time.isSupported(ChronoField.OFFSET_SECONDS)
        ? OffsetDateTime.from(time).toInstant()
        : LocalDateTime.from(time).toInstant(ZoneOffset.UTC);
  }

  static Instant instant(long count, ChronoUnit unit) {
    return Instant.EPOCH.plus(count, unit).truncatedTo(ChronoUnit.MICROS);
  }

  /** The unit of a bare timestamp, told by its size. */
  static ChronoUnit unitOf(long count) {
    double size = Math.abs((double) count);
    if (size < 1e11) {
      return ChronoUnit.SECONDS;
    }
    if (size < 1e14) {
      return ChronoUnit.MILLIS;
    }
    return size < 1e17 ? ChronoUnit.MICROS : ChronoUnit.NANOS;
  }

  static long micros(LocalDateTime time) {
    return Math.addExact(
        Math.multiplyExact(time.toEpochSecond(ZoneOffset.UTC), MICROS_PER_SECOND),
        time.getNano() / 1_000);
  }

  /** A time of day as the table holds it. MySQL's may be negative or pass 24 hours. */
  static String clock(long micros) {
    long seconds = Math.abs(micros / MICROS_PER_SECOND);
    return String.format(
        Locale.ROOT,
        "%s%02d:%02d:%02d.%06d",
        micros < 0 ? "-" : "",
        seconds / 3_600,
        seconds / 60 % 60,
        seconds % 60,
        Math.abs(micros % MICROS_PER_SECOND));
  }

  static long microsOfClock(String text) {
    Matcher clock = CLOCK.matcher(text);
    if (!clock.matches()) {
      throw new IllegalArgumentException("Not a time of day");
    }
    long minutes = Long.parseLong(clock.group(2)) * 60 + Long.parseLong(clock.group(3));
    long rest =
        clock.group(4) == null ? 0 : new BigDecimal(clock.group(4)).movePointRight(6).longValue();
    return (clock.group(1).isEmpty() ? 1 : -1) * (minutes * 60 * MICROS_PER_SECOND + rest);
  }
}

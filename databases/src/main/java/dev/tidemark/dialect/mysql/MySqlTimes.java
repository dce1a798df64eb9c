package dev.tidemark.dialect.mysql;

import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import java.util.Locale;

/**
 * MySQL's dates and times, without a zone or a calendar of the JVM. A date need not exist, so it is
 * kept as MySQL packs its fields into a long.
 */
final class MySqlTimes {
  static final long SECOND = 1_000_000;
  static final int DIGITS = 6;

  /** A packed value has its microseconds in so many of its lowest bits. */
  static final int MICRO_BITS = 24;

  private static final long DAY = 86_400 * SECOND;
  private static final long[] POWERS = {
    1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000
  };

  private MySqlTimes() {}

  static long tenTo(int power) {
    return POWERS[power];
  }

  static long packDate(long year, long month, long day) {
    return ((year * 13 + month) << 5 | day) << (17 + MICRO_BITS);
  }

  /** With a packed date added, it is a packed datetime. */
  static long packTime(long hour, long minute, long second, long micros) {
    return (hour << 12 | minute << 6 | second) << MICRO_BITS | micros;
  }

  /** Packs the server's text of a date or a datetime. */
  static long parseDateTime(byte[] text, int from, int to) {
    long date =
        packDate(
            number(text, from, from + 4),
            number(text, from + 5, from + 7),
            number(text, from + 8, from + 10));
    return to > from + 10 ? date + parseTime(text, from + 11, to) : date;
  }

  /** Packs the server's text of a time, which can be negative and have three digits of hours. */
  static long parseTime(byte[] text, int from, int to) {
    if (text[from] == '-') {
      return -parseTime(text, from + 1, to);
    }
    int colon = text[from + 2] == ':' ? from + 2 : from + 3;
    int digits = Math.max(0, to - colon - 7);
    return packTime(
        number(text, from, colon),
        number(text, colon + 1, colon + 3),
        number(text, colon + 4, colon + 6),
        number(text, colon + 7, to) * tenTo(DIGITS - digits));
  }

  /** The digits among this text, as one number. */
  static long number(byte[] text, int from, int to) {
    long value = 0;
    for (int at = from; at < to; at++) {
      value = text[at] >= '0' ? value * 10 + text[at] - '0' : value;
    }
    return value;
  }

  static boolean exists(long packed) {
    int month = month(packed);
    return month > 0
        && day(packed) > 0
        && day(packed) <= Month.of(month).length(Year.isLeap(year(packed)));
  }

  static long epochDay(long packed) {
    return LocalDate.of(year(packed), month(packed), day(packed)).toEpochDay();
  }

  static long epochMicros(long packed) {
    return epochDay(packed) * DAY + micros(timeOf(packed));
  }

  /** The length of a packed time. */
  static long micros(long time) {
    long size = Math.abs(time);
    long fields = size >> MICRO_BITS;
    long seconds = (fields >> 12) * 3_600 + (fields >> 6 & 63) * 60 + (fields & 63);
    return Long.signum(time) * (seconds * SECOND + (size & 0xffffff));
  }

  /** The opposite of {@link #micros}. */
  static long timeOfMicros(long micros) {
    long size = Math.abs(micros);
    long seconds = size / SECOND;
    return Long.signum(micros)
        * packTime(seconds / 3_600, seconds / 60 % 60, seconds % 60, size % SECOND);
  }

  static String dateText(long packed) {
    return String.format(Locale.ROOT, "%04d-%02d-%02d", year(packed), month(packed), day(packed));
  }

  static String dateTimeText(long packed, int digits) {
    return dateText(packed) + " " + timeText(timeOf(packed), digits);
  }

  static String timeText(long time, int digits) {
    long size = Math.abs(time);
    long fields = size >> MICRO_BITS;
    String fraction = String.format(Locale.ROOT, ".%06d", size & 0xffffff);
    return (time < 0 ? "-" : "")
        + String.format(Locale.ROOT, "%02d:%02d:%02d", fields >> 12, fields >> 6 & 63, fields & 63)
        + (digits == 0 ? "" : fraction.substring(0, digits + 1));
  }

  /** Spells an instant after 1970 as Debezium does, and returns the text's length. */
  static int spellInstant(long micros, int digits, byte[] out) {
    LocalDate date = LocalDate.ofEpochDay(micros / DAY);
    long seconds = micros % DAY / SECOND;
    int at = put(out, 0, date.getYear(), 4, '-');
    at = put(out, at, date.getMonthValue(), 2, '-');
    at = put(out, at, date.getDayOfMonth(), 2, 'T');
    at = put(out, at, seconds / 3_600, 2, ':');
    at = put(out, at, seconds / 60 % 60, 2, ':');
    at = put(out, at, seconds % 60, 2, digits == 0 ? 'Z' : '.');
    return digits == 0 ? at : put(out, at, micros % SECOND / tenTo(DIGITS - digits), digits, 'Z');
  }

  private static int put(byte[] out, int at, long value, int digits, char after) {
    long rest = value;
    for (int i = digits - 1; i >= 0; i--, rest /= 10) {
      out[at + i] = (byte) ('0' + rest % 10);
    }
    out[at + digits] = (byte) after;
    return at + digits + 1;
  }

  private static long timeOf(long packed) {
    return packed & ((1L << (17 + MICRO_BITS)) - 1);
  }

  private static int year(long packed) {
    return (int) (packed >> (22 + MICRO_BITS)) / 13;
  }

  private static int month(long packed) {
    return (int) (packed >> (22 + MICRO_BITS)) % 13;
  }

  private static int day(long packed) {
    return (int) (packed >> (17 + MICRO_BITS)) & 31;
  }
}

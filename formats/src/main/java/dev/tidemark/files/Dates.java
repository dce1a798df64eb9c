package dev.tidemark.files;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.Month;
import java.time.Year;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Dates and times as people write them. Month names are English. */
final class Dates {
  static final long MICROS_A_DAY = 86_400_000_000L;

  private static final int CENTURY_PIVOT = 69;
  private static final int SERIAL_1970 = 25_569;
  private static final int SERIAL_2100 = 73_051;
  private static final Pattern YEAR_FIRST =
      Pattern.compile("(\\d{4}|[-+]\\d{4,6})([-/.])(\\d{1,2})\\2(\\d{1,2})");
  private static final Pattern YEAR_LAST =
      Pattern.compile("(\\d{1,2})([-/.]) ?(\\d{1,2})\\2 ?(\\d{4}|\\d{2})");
  private static final String WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
  private static final Pattern DAY_NAME =
      Pattern.compile(
          WEEKDAY + "(\\d{1,2})(?:st|nd|rd|th|\\.)?[-/ ]?([a-z]{3,9})\\.?,?[-/ ]?(\\d{4}|\\d{2})");
  private static final Pattern NAME_DAY =
      Pattern.compile(WEEKDAY + "([a-z]{3,9})\\.?[- ](\\d{1,2})(?:st|nd|rd|th)?,?[- ](\\d{4})");
  private static final String CLOCK =
      "(\\d{1,3}):(\\d{2})(?::(\\d{2})(?:[.,](\\d{1,9}))?)?(?: ?([ap])\\.?m\\.?)?";
  private static final Pattern TIME = Pattern.compile("-?" + CLOCK);
  private static final Pattern TIME_AND_ZONE =
      Pattern.compile("(?:t|,? +(?:at )?)" + CLOCK + " ?(z|utc|gmt)?([-+]\\d{2}(?::?\\d{2})?)?");

  /** How a date is written, as far as that leaves something open. */
  enum Style {
    /** The year comes first, or the month is named. */
    CLEAR,
    /** Day and month are numbers before the year, between slashes or dashes. */
    NUMERIC,
    /** As {@link #NUMERIC}, between dots. */
    DOTTED
  }

  /**
   * A date that was read.
   *
   * @param micros since midnight
   * @param offset null if the text names no zone
   */
  record Parsed(
      LocalDate date,
      long micros,
      boolean hasTime,
      @Nullable ZoneOffset offset,
      Style style,
      boolean shortYear) {
    /** Since 1970, taking a time with no zone as UTC. */
    long epochMicros() {
      long shift = offset == null ? 0 : offset.getTotalSeconds() * 1_000_000L;
      return Math.addExact(Math.multiplyExact(date.toEpochDay(), MICROS_A_DAY), micros - shift);
    }
  }

  private Dates() {}

  /**
   * Reads trimmed text. Returns null if it is not a date in that order, or is finer than a
   * microsecond.
   */
  static @Nullable Parsed parse(String typed, boolean dayFirst) {
    if (typed.length() < 6
        || typed.length() > 60
        || StringUtils.containsNone(typed, "0123456789")) {
      return null;
    }
    String text = typed.toLowerCase(Locale.ROOT).replace('\u00a0', ' ').replace('\u202f', ' ');
    try {
      Matcher date = YEAR_FIRST.matcher(text);
      if (date.lookingAt()) {
        return withTime(
            text, date.end(), date.group(1), number(date, 3), number(date, 4), Style.CLEAR);
      }
      if (date.usePattern(YEAR_LAST).lookingAt()) {
        Style style = date.group(2).equals(".") ? Style.DOTTED : Style.NUMERIC;
        return withTime(
            text,
            date.end(),
            date.group(4),
            number(date, dayFirst ? 3 : 1),
            number(date, dayFirst ? 1 : 3),
            style);
      }
      if (date.usePattern(DAY_NAME).lookingAt()) {
        return withTime(
            text, date.end(), date.group(3), month(date.group(2)), number(date, 1), Style.CLEAR);
      }
      if (date.usePattern(NAME_DAY).lookingAt()) {
        return withTime(
            text, date.end(), date.group(3), month(date.group(1)), number(date, 2), Style.CLEAR);
      }
      return null;
    } catch (DateTimeException e) {
      return null; // The zone's offset is out of range.
    }
  }

  /** Reads a time of day, or a span of hours as MySQL has them, as microseconds. */
  static @Nullable Long parseTime(String text) {
    Matcher time = TIME.matcher(text.toLowerCase(Locale.ROOT));
    long micros = time.matches() ? micros(time) : -1;
    if (micros < 0) {
      return null;
    }
    return text.startsWith("-") ? -micros : micros;
  }

  /** Whether a JSON number is a spreadsheet's day from 1970 to 2099. */
  static boolean isSerialDay(String number) {
    if (number.length() != 5 && number.indexOf('.') != 5) {
      return false;
    }
    double day = Double.parseDouble(number);
    return day >= SERIAL_1970 && day < SERIAL_2100;
  }

  /** Reads a serial day to the second, since its digits are often cut short. */
  static Parsed ofSerialDay(String number) {
    long micros = Math.round((Double.parseDouble(number) - SERIAL_1970) * 86_400) * 1_000_000;
    return new Parsed(
        LocalDate.ofEpochDay(micros / MICROS_A_DAY),
        micros % MICROS_A_DAY,
        true,
        null,
        Style.CLEAR,
        false);
  }

  private static @Nullable Parsed withTime(
      String text, int dateEnd, String yearText, int month, int day, Style style) {
    boolean shortYear = yearText.length() == 2;
    int year = Integer.parseInt(yearText);
    if (shortYear) {
      year += year < CENTURY_PIVOT ? 2000 : 1900;
    }
    if (month < 1 || month > 12 || day < 1 || day > Month.of(month).length(Year.isLeap(year))) {
      return null;
    }
    LocalDate date = LocalDate.of(year, month, day);
    if (dateEnd == text.length()) {
      return new Parsed(date, 0, false, null, style, shortYear);
    }
    Matcher time = TIME_AND_ZONE.matcher(text).region(dateEnd, text.length());
    long micros = time.matches() ? micros(time) : -1;
    if (micros < 0 || micros >= MICROS_A_DAY) {
      return null;
    }
    ZoneOffset offset = time.group(6) == null ? null : ZoneOffset.UTC;
    return new Parsed(
        date,
        micros,
        true,
        time.group(7) == null ? offset : ZoneOffset.of(time.group(7)),
        style,
        shortYear);
  }

  /** The microseconds of a matched clock, or -1 if it is impossible. */
  private static long micros(Matcher time) {
    int hour = number(time, 1);
    int minute = number(time, 2);
    int second = time.group(3) == null ? 0 : number(time, 3);
    int nanos =
        time.group(4) == null ? 0 : Integer.parseInt((time.group(4) + "00000000").substring(0, 9));
    String half = time.group(5);
    if (minute > 59 || second > 59 || nanos % 1000 != 0 || (half != null && hour > 12)) {
      return -1;
    }
    if (half != null) {
      hour = hour % 12 + (half.equals("p") ? 12 : 0);
    }
    return ((hour * 60L + minute) * 60 + second) * 1_000_000 + nanos / 1000;
  }

  private static int month(String name) {
    String upper = name.toUpperCase(Locale.ROOT);
    for (Month month : Month.values()) {
      if (month.name().startsWith(upper)) {
        return month.getValue();
      }
    }
    return 0;
  }

  private static int number(Matcher matcher, int group) {
    return Integer.parseInt(matcher.group(group));
  }
}

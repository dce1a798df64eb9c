package dev.tidemark.common;

import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lengths of time as people write them: 500ms, 10s, 5 min, 2h, 7d. */
public final class Durations {
  private static final Pattern FORM = Pattern.compile("(\\d{1,9}(?:\\.\\d{1,3})?)\\s*([a-z]+)");

  private Durations() {}

  /** Throws {@link IllegalArgumentException} with the forms that are understood. */
  public static Duration parse(String text) {
    Matcher matcher = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
    long unitMillis =
        switch (matcher.matches() ? matcher.group(2) : "") {
          case "ms", "milli", "millis", "millisecond", "milliseconds" -> 1;
          case "s", "sec", "secs", "second", "seconds" -> 1000;
          case "m", "min", "minute", "minutes" -> 60_000;
          case "h", "hour", "hours" -> 3_600_000;
          case "d", "day", "days" -> 86_400_000;
          default ->
              throw new IllegalArgumentException(
                  "'"
                      + text
                      + "' is not a length of time. Write it like 500ms, 10s, 5m, 2h or 7d.");
        };
    return Duration.ofMillis(Math.round(Double.parseDouble(matcher.group(1)) * unitMillis));
  }
}

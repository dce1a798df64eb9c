package dev.tidemark.print;

import java.time.Duration;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Figures as they read in a sentence, the same in every locale. */
public final class Figures {
  private Figures() {}

  public static String number(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }

  /** For a noun whose plural ends in s. */
  public static String count(long number, String noun) {
    return number(number) + " " + noun + (number == 1 ? "" : "s");
  }

  /** How far a load has come. */
  public static String load(int percent, long rows, @Nullable Long secondsLeft) {
    String done = percent + "%, " + count(rows, "row");
    if (secondsLeft == null) {
      return done;
    }
    if (secondsLeft == 0) {
      return done + ", merging";
    }
    String left = secondsLeft < 60 ? secondsLeft + "s" : time(Duration.ofSeconds(secondsLeft));
    return done + ", about " + left + " left";
  }

  public static String time(Duration time) {
    if (time.toDays() > 0) {
      return time.toDays() + "d " + time.toHoursPart() + "h";
    }
    if (time.toHours() > 0) {
      return time.toHours() + "h " + time.toMinutesPart() + "m";
    }
    if (time.toMinutes() > 0) {
      return time.toMinutes() + "m " + time.toSecondsPart() + "s";
    }
    return String.format(Locale.ROOT, "%.1fs", time.toMillis() / 1000.0);
  }
}

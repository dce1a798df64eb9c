package dev.tidemark.common;

import java.time.DateTimeException;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeFormatterBuilder;
import java.time.format.ResolverStyle;
import java.time.temporal.ChronoField;
import java.util.Locale;
import java.util.Optional;

/** ISO 8601 dates with an optional time and offset, as events hold them and users type them. */
public final class IsoTimes {

  private static final DateTimeFormatter MOMENT =
      new DateTimeFormatterBuilder()
          .parseCaseInsensitive()
          .append(DateTimeFormatter.ISO_LOCAL_DATE)
          .optionalStart()
          .appendLiteral('T')
          .append(DateTimeFormatter.ISO_LOCAL_TIME)
          .optionalStart()
          .parseLenient()
          .appendOffset("+HH", "Z")
          .optionalEnd()
          .optionalEnd()
          .parseDefaulting(ChronoField.HOUR_OF_DAY, 0)
          .parseDefaulting(ChronoField.OFFSET_SECONDS, 0)
          .toFormatter(Locale.ROOT)
          .withResolverStyle(ResolverStyle.STRICT);

  /** How events spell a time before its Z, with a zero for each digit. The fraction may be cut. */
  private static final String USUAL = "0000-00-00T00:00:00.000000000";

  private static final int POINT = USUAL.indexOf('.');

  private IsoTimes() {}

  /** With no offset it is UTC. */
  public static OffsetDateTime parse(String text) {
    return usual(text)
        .orElseGet(() -> OffsetDateTime.parse(text.strip().replace(' ', 'T'), MOMENT));
  }

  /** The formatter would take as long for one value as all else takes for its row. */
  private static Optional<OffsetDateTime> usual(String text) {
    int end = text.length() - 1;
    if (end < POINT || end > USUAL.length() || text.charAt(end) != 'Z') {
      return Optional.empty();
    }
    for (int at = 0; at < end; at++) {
      char found = text.charAt(at);
      if (USUAL.charAt(at) == '0' ? found < '0' || found > '9' : found != USUAL.charAt(at)) {
        return Optional.empty();
      }
    }
    try {
      return Optional.of(
          OffsetDateTime.of(
              number(text, 0, 4),
              number(text, 5, 7),
              number(text, 8, 10),
              number(text, 11, 13),
              number(text, 14, 16),
              number(text, 17, POINT),
              number(text, POINT + 1, USUAL.length()),
              ZoneOffset.UTC));
    } catch (DateTimeException noSuchTime) {
      // The formatter says what is wrong.
      return Optional.empty();
    }
  }

  /** Digits from the Z on count as zeros. */
  private static int number(String text, int from, int to) {
    int number = 0;
    for (int at = from; at < to; at++) {
      number = number * 10 + (at < text.length() - 1 ? text.charAt(at) - '0' : 0);
    }
    return number;
  }
}

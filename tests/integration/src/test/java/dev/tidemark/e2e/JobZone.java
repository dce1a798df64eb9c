package dev.tidemark.e2e;

import java.time.ZoneId;
import java.util.Locale;
import java.util.TimeZone;

/** Until it is closed, the commands that run in this JVM have another time zone and locale. */
final class JobZone implements AutoCloseable {
  private final TimeZone usualZone = TimeZone.getDefault();
  private final Locale usualLocale = Locale.getDefault();

  JobZone(String zone) {
    this(zone, Locale.getDefault().toLanguageTag());
  }

  JobZone(String zone, String language) {
    TimeZone.setDefault(TimeZone.getTimeZone(ZoneId.of(zone)));
    Locale.setDefault(Locale.forLanguageTag(language));
  }

  @Override
  public void close() {
    TimeZone.setDefault(usualZone);
    Locale.setDefault(usualLocale);
  }
}

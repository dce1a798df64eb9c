package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Result;
import org.apache.commons.lang3.StringUtils;

/** The command that a job with one table prints when it stops. */
final class Remedy {
  private static final String LEAD = " To mend it, run: ";

  private Remedy() {}

  /** Checks that the job has stopped for this cause, and runs its remedy as it is printed. */
  static void follow(Result stopped, String... cause) throws Exception {
    assertThat(stopped.exits(1).err()).contains(cause).contains(LEAD);
    Tool.asPrinted(StringUtils.substringBetween(stopped.err(), LEAD, "\n")).exits(0);
  }
}

package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import java.util.List;
import org.apache.commons.lang3.StringUtils;

/** The command that a job with one table prints when it stops. */
public final class Remedy {
  public static final String LEAD = " To mend it, run: ";

  private Remedy() {}

  /** The arguments of a command that Tidemark has printed, as a real shell splits them. */
  public static List<String> words(String command) throws Exception {
    return new Program("words", "sh", "-c", "tidemark() { printf '%s\\n' \"$@\"; }; " + command)
        .run()
        .exits(0)
        .out()
        .lines()
        .toList();
  }

  /** Checks that the job has stopped for this cause, and runs its remedy as it is printed. */
  static void follow(Result stopped, String... cause) throws Exception {
    assertThat(stopped.exits(1).err()).contains(cause).contains(LEAD);
    Tool.asPrinted(StringUtils.substringBetween(stopped.err(), LEAD, "\n")).exits(0);
  }
}

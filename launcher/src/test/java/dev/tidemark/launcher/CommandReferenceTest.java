package dev.tidemark.launcher;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.cli.CommandReference;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** It is in this module because only the launcher has every command. */
class CommandReferenceTest {
  private static final Path PAGE = Path.of("../docs/reference/commands.md");

  @Test
  void thePageSaysWhatTheCommandsDo() throws IOException {
    String generated = CommandReference.of(new Launcher(new OutOfMemory(false)));
    if (Boolean.getBoolean("tidemark.regenerate")) {
      Files.writeString(PAGE, generated);
    }
    assertThat(PAGE)
        .as(
            "The page is stale. To write it again, run: mvn -pl launcher -am test"
                + " -Dtest=CommandReferenceTest -Dtidemark.regenerate")
        .hasContent(generated);
  }
}

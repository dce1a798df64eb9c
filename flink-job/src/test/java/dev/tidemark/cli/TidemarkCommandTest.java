package dev.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Properties;
import org.junit.jupiter.api.Test;

class TidemarkCommandTest {

  @Test
  void theVersionNamesTheCommitOfABuildThatHasOne() {
    Properties git = new Properties();
    assertThat(TidemarkCommand.Release.describe("1.2.3", git)).isEqualTo("tidemark 1.2.3");

    git.setProperty("git.commit.id.abbrev", "0a1b2c3");
    git.setProperty("git.dirty", "false");
    assertThat(TidemarkCommand.Release.describe("1.2.3", git))
        .isEqualTo("tidemark 1.2.3 (commit 0a1b2c3)");

    git.setProperty("git.dirty", "true");
    assertThat(TidemarkCommand.Release.describe("1.2.3", git))
        .isEqualTo("tidemark 1.2.3 (commit 0a1b2c3, with uncommitted changes)");
  }
}

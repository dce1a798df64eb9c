package dev.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class TidemarkCommandTest {

  @Test
  void theVersionNamesTheCommitOfABuildThatHasOne() {
    assertThat(TidemarkCommand.Release.describe("1.2.3", "")).isEqualTo("tidemark 1.2.3");
    assertThat(TidemarkCommand.Release.describe("1.2.3", "0a1b2c3"))
        .isEqualTo("tidemark 1.2.3 (commit 0a1b2c3)");
  }
}

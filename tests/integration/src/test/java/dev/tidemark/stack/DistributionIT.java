package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class DistributionIT {
  @Test
  void unpackedArchiveRunsTheDemo() throws Exception {
    Distribution distribution = Distribution.built();
    for (String file :
        List.of(
            "LICENSE", "NOTICE", "CHANGELOG.md", "seeds/invoices.csv", "docs/guides/cluster.md")) {
      assertThat(distribution.home().resolve(file)).isNotEmptyFile();
    }
    assertThat(distribution.jobJar()).isNotEmptyFile();
    assertThat(distribution.home().resolve("pom.xml")).doesNotExist();

    String version = distribution.tidemark("--version").run().exits(0).out().strip();
    assertThat(version).matches("tidemark [\\d.]+( \\(commit \\p{XDigit}+.*\\))?");
    assertThat(System.getProperty("tidemark.archive"))
        .contains("tidemark-" + StringUtils.split(version)[1] + "-flink-");
    assertThat(distribution.tidemark("demo").run().exits(0).out()).contains("InvoiceNo");
  }
}

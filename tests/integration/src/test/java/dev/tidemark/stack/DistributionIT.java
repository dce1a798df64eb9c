package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class DistributionIT {
  @Test
  void unpackedArchiveRunsTheDemo() throws Exception {
    Distribution distribution = Distribution.built();
    for (String file : List.of("LICENSE", "seeds/invoices.csv", "docs/cluster.md")) {
      assertThat(distribution.home().resolve(file)).isNotEmptyFile();
    }
    assertThat(distribution.jobJar()).isNotEmptyFile();
    assertThat(distribution.home().resolve("pom.xml")).doesNotExist();

    assertThat(distribution.tidemark("demo").run().exits(0).out()).contains("InvoiceNo");
  }
}

package dev.tidemark.table;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.TidemarkException;
import java.nio.file.Path;
import org.apache.iceberg.relocated.com.google.common.base.Splitter;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HadoopCatalogTest {
  @TempDir Path home;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "type=hadoop warehouse=s3://bucket/lake",
        "type=Hadoop warehouse=S3A://bucket/lake",
        "type=hadoop warehouse=gs://bucket/lake",
        "type=hadoop warehouse=/lake hadoop.fs.defaultFS=s3a://bucket",
        "catalog-impl=org.apache.iceberg.hadoop.HadoopCatalog warehouse=s3a://bucket/lake"
      })
  void aStoreWithoutAtomicRenamesIsRefused(String settings) {
    try (Lake lake = new Lake(home, Splitter.on(' ').withKeyValueSeparator('=').split(settings))) {
      assertThatThrownBy(lake::catalog)
          .isInstanceOf(TidemarkException.class)
          .hasMessageContainingAll("Hadoop catalog", "lose a commit", "type: rest");
    }
  }
}

package dev.tidemark.catalogs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.Lease;
import dev.tidemark.e2e.OutsideCompaction;
import dev.tidemark.e2e.Running;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.SnapshotUtil;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Each service's documented rules, on a catalog that enforces them. The services themselves are not
 * run.
 */
@Tag("slow")
class ManagedCatalogIT {
  @Test
  void s3TablesGetsNoDeleteNoListingNoOverwriteAndNoTag() throws Exception {
    try (ManagedCatalog catalog = new ManagedCatalog("s3-tables", "delete", "list", "overwrite");
        Mirrored mirrored =
            new Mirrored(catalog.settings(), "tables.dbo._Order-Lines", "silver.order_lines")
                .set("history", true)) {
      mirrored.passTheContract();
      assertThat(OutsideCompaction.lands(mirrored.table()))
          .as("the service's own compaction")
          .isTrue();
      mirrored.feed.burst();
      mirrored.feed.finish();
      mirrored.run("run", "--once").exits(0);
      mirrored.assertRight();
      assertThat(SnapshotUtil.oldestAncestor(mirrored.table()).parentId())
          .as("an expired snapshot")
          .isNotNull();

      assertThat(mirrored.run("tag", "keep", "--table", mirrored.name).exits(2).text())
          .contains("S3 Tables", "tags");
      assertThat(
              mirrored
                  .run("erase", "--where", "InvoiceNo = 'k1'", "--table", mirrored.name)
                  .exits(2)
                  .text())
          .contains("could not remove");
      assertThat(mirrored.run("run", "--once", "--table", "aws.orders").exits(2).text())
          .contains("reserves");
      assertThat(mirrored.run("run", "--once", "--table", "a.b.orders").exits(2).text())
          .contains("one namespace");
      for (String property : List.of("history.expire.min-snapshots-to-keep", "write.data.path")) {
        mirrored.properties(Map.of(property, "1"));
        assertThat(mirrored.run("run", "--once").exits(2).text()).contains(property);
        assertThat(mirrored.run("compact", "--table", mirrored.name).exits(2).text())
            .contains(property);
      }
      assertThat(catalog.allRefused()).isEmpty();
    }
  }

  @Test
  void storageThatRefusesDeletesAndListingsUnannouncedFailsNothing() throws Exception {
    try (ManagedCatalog catalog = new ManagedCatalog("rest", "delete", "list");
        Mirrored mirrored =
            new Mirrored(catalog.settings(), "locked.dbo.locked", "silver.locked")) {
      for (int run = 0; run < 2; run++) {
        mirrored.feed.burst();
        mirrored.feed.finish();
        mirrored.run("run", "--once").exits(0);
        assertThat(Lease.read(mirrored.table())).isEmpty();
      }
      mirrored.run("compact", "--table", mirrored.name).exits(0);
      mirrored.assertRight();
      assertThat(catalog.allRefused())
          .anyMatch(fault -> fault.startsWith("delete"))
          .anyMatch(fault -> fault.startsWith("list"));
    }
  }

  @Test
  void vendedCredentialsAreRenewedAndUsedForTheirOwnTableAlone() throws Exception {
    try (ManagedCatalog catalog = new ManagedCatalog("polaris");
        Mirrored first =
            new Mirrored(catalog.settings(), "vended.first", "silver.first")
                .set("topic-pattern", "vended[.].*");
        Mirrored second = new Mirrored(catalog.settings(), "vended.second", "silver.second")) {
      first.feed.burst();
      second.feed.burst();
      try (Running job = first.start()) {
        second.changeUntil(table -> true);
        long expired =
            System.currentTimeMillis() + ManagedStorage.LIFE.toMillis() + Lease.BEAT.toMillis();
        first.changeUntil(table -> table.currentSnapshot().timestampMillis() > expired);
        for (Table table : List.of(first.table(), second.table())) {
          assertThat(Lease.read(table).orElseThrow().beatMillis())
              .isGreaterThan(expired - 2 * Lease.BEAT.toMillis());
        }
        assertThat(job.hasRestarted()).isFalse();
      }
      first.feed.finish();
      second.feed.finish();
      first.run("run", "--once").exits(0);
      first.assertRight();
      second.assertRight();
      assertThat(catalog.allRefused()).isEmpty();
    }
  }

  @Test
  @Tag("first-build")
  void unityNamesTheBuildToUse() throws Exception {
    try (ManagedCatalog catalog = new ManagedCatalog("unity");
        Mirrored mirrored =
            new Mirrored(catalog.settings(), "unity.dbo.Refused", "silver.refused")) {
      mirrored.feed.burst();
      assertThat(mirrored.run("run", "--once").exits(2).text())
          .contains("Unity Catalog", "tidemark-flink-2.1.jar");
      assertThat(mirrored.table()).isNull();
    }
  }

  @Test
  @Tag("format3")
  void unityGetsVectorsNoIdentifierFieldsAndOneSnapshotACommit() throws Exception {
    try (ManagedCatalog catalog = new ManagedCatalog("unity");
        Mirrored mirrored =
            new Mirrored(catalog.settings(), "unity.dbo.Sales", "silver.sales")
                .set("history", true)) {
      mirrored.passTheContract();
      mirrored.run("verify").exits(0);
      assertThat(mirrored.run("run", "--once", "--deletes", "equality").exits(2).text())
          .contains("one snapshot");
      assertThat(
              mirrored
                  .run("alter", "--table", mirrored.name, "--partition-by", "bucket(4,InvoiceNo)")
                  .exits(2)
                  .text())
          .contains("plain columns");
      assertThat(
              mirrored
                  .run("alter", "--table", mirrored.name, "--key", "InvoiceNo,Quantity")
                  .exits(2)
                  .text())
          .contains("cannot change");
      mirrored.run("alter", "--table", mirrored.name, "--rename", "InvoiceNo=Number").exits(0);
      assertThat(mirrored.table().schema().identifierFieldNames()).containsExactly("Number");
      assertThat(catalog.allRefused()).isEmpty();
    }
  }
}

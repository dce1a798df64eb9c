package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.table.Lake;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AlterIT {
  private Shop shop;
  private SourceTable orders;

  @BeforeEach
  void fill(@TempDir Path home) {
    shop = new Shop(home);
    orders = shop.table("orders", "id", "id int32, code string, note string");
    orders.send("c", 1, "7", "a");
    orders.send("c", 2, "7", "b");
    orders.send("c", 3, "x", "c");
  }

  @Test
  @Tag("slow")
  void aRenameAtTheSourceKeepsOldAndNewValuesBesideARunningJob() throws Exception {
    try (Running job = shop.tool.start(orders.topic, "--commit-interval", "200ms")) {
      shop.awaitRows("orders", "1 7 a", "2 7 b", "3 x c");
      orders.alter("id", "id int32, code string, comment string").send("u", 1, "7", "new");
      orders.send("u", 2, "7", null);
      Tool.awaitThat(
          () ->
              assertThat(shop.status("orders").json().path("remedy").asText())
                  .contains("note=comment"));
      Tool.asPrinted(shop.status("orders").json().path("remedy").asText()).exits(0);
      orders.send("c", 4, "y", "d");
      shop.awaitRows("orders", "1 7 new", "2 7 null", "3 x c", "4 y d");
      assertThat(shop.tool.rows("silver.orders")).allMatch(row -> row.has("comment"));
      shop.awaitAllEqual();
      assertThat(job.hasRestarted()).isFalse();
    }
    assertThat(shop.tool.on(orders.topic, "replay").exits(0).count("dataFilesWritten")).isZero();
    assertThat(shop.tool.rows("silver.orders")).noneMatch(row -> row.has("note"));
  }

  @Test
  void whatWouldLoseAValueOrFoldRowsIsRefusedWholeAndADryRunWritesNothing() {
    shop.tool.once(orders.topic).exits(0);
    String before = metadata();
    assertThat(
            shop.alter("orders", "--drop-column", "note", "--retype-column", "code=int")
                .exits(2)
                .err())
        .contains("id=3", "--null-misfits");
    assertThat(shop.alter("orders", "--key", "code").exits(2).err()).contains("same key");
    assertThat(shop.alter("orders", "--rename-column", "code=note").exits(2).err())
        .contains("two columns");
    assertThat(
            shop.alter("orders", "--rename-column", "code=note", "--rename-column", "note=code")
                .exits(2)
                .err())
        .contains("swap");
    assertThat(shop.alter("orders", "--drop-column", "id").exits(2).err())
        .contains("part of the key");
    assertThat(shop.alter("orders", "--drop-column", "nte").exits(2).err())
        .contains("Did you mean note?");
    assertThat(shop.alter("orders", "--drop-column", "note", "--dry-run").exits(0).out())
        .contains("Would alter", "3 rows");
    assertThat(metadata()).isEqualTo(before);

    shop.alter("orders", "--drop-column", "note", "--retype-column", "code=int", "--null-misfits")
        .exits(3);
    orders.send("c", 4, "8", "d");
    shop.tool.once(orders.topic).exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 7", "2 7", "3 null", "4 8");
  }

  @Test
  @Tag("slow")
  void thePartitioningAndTheKeyChangeUnderLoad() {
    try (Running unused = shop.tool.start(orders.topic, "--commit-interval", "100ms")) {
      shop.awaitRows("orders", "1 7 a", "2 7 b", "3 x c");
      CompletableFuture<Void> load =
          CompletableFuture.runAsync(
              () ->
                  IntStream.range(0, 300)
                      .forEach(i -> orders.send("u", 1 + i % 3, "v" + i, "n" + i % 3)));
      shop.alter("orders", "--partition-by", "note").exits(0);
      shop.alter("orders", "--retype-column", "id=string").exits(0);
      load.join();
      orders.send("d", 2, "v298", "n1");
      shop.awaitRows("orders", "1 v297 n0", "3 v299 n2");
    }
    assertThat(shop.tool.<Boolean>withTable("silver.orders", table -> table.spec().isPartitioned()))
        .isTrue();
    shop.awaitAllEqual();
    shop.tool.on(orders.topic, "replay").exits(0);
  }

  @Test
  void aJobWithOneTableStopsOnAChangedTypeAndStatusSaysWhy() throws Exception {
    shop.tool.once(orders.topic).exits(0);
    orders.alter("id", "id int32, code string, note boolean").send("c", 4, "y", true);
    assertThat(shop.tool.once(orders.topic).exits(1).err())
        .contains("tidemark alter --table silver.orders --retype-column note=boolean");
    JsonNode status = shop.status("orders").json();
    assertThat(status.path("verdict").asText()).isEqualTo("stopped");
    assertThat(status.at("/lastError/message").asText()).contains("note", "boolean");
    shop.alter("orders", "--retype-column", "note=string").exits(0);
    shop.tool.once(orders.topic).exits(0);
    assertThat(shop.rows("orders")).contains("1 7 a", "4 y true");
    assertThat(shop.status("orders").json().path("lastError").isNull()).isTrue();
  }

  @Test
  void aRollbackToBeforeARewriteIsRefused() {
    shop.tool.once(orders.topic).exits(0);
    long before =
        shop.tool.withTable("silver.orders", table -> table.currentSnapshot().snapshotId());
    shop.alter("orders", "--retype-column", "id=string").exits(0);
    shop.tool.withTable(
        "silver.orders",
        table -> {
          table.manageSnapshots().rollbackTo(before).commit();
          return table;
        });
    assertThat(shop.tool.once(orders.topic).exits(2).err()).contains("rolled back to before alter");
  }

  private String metadata() {
    return shop.tool.withTable(
        "silver.orders", table -> Lake.metadata(table).metadataFileLocation());
  }
}

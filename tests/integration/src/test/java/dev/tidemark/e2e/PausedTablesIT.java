package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One table's trouble, beside a table that has none. */
@Tag("slow")
class PausedTablesIT {
  private Shop shop;
  private SourceTable calm;
  private SourceTable orders;
  private int beat;

  @BeforeEach
  void fill(@TempDir Path folder) {
    shop = new Shop(folder.resolve("it's home"));
    calm = shop.table("calm", "id", "id int32, beat int32");
    orders = shop.table("orders", "id", "id int32, amount int32");
    calm.send("c", 1, beat);
    orders.send("c", 1, 10);
    orders.send("c", 2, 20);
  }

  @Test
  void aChangedTypePausesOneTableWhichCatchesUpWithoutARestart() throws Exception {
    try (Running job = shop.start()) {
      shop.awaitRows("orders", "1 10", "2 20");
      orders.send("c", 3, 30);
      orders.alter("id", "id int32, amount string").send("u", 1, "many");
      orders.send("d", 2, "20");
      JsonNode status = shop.awaitPaused("orders");
      assertThat(status.path("reason").asText()).contains("amount", "Retention leaves");
      assertThat(status.path("retentionSeconds").asDouble()).isPositive();
      assertThat(shop.rows("orders")).contains("1 10", "3 30");
      assertCalmGoesOn();
      assertThat(shop.withKafka("status", "--all").exits(3).json().findValuesAsText("verdict"))
          .first()
          .isEqualTo("paused");

      shop.mend("orders");
      shop.awaitRows("orders", "1 many", "3 30");
      shop.awaitAllEqual();
      Tool.awaitThat(() -> shop.status("orders").exits(0));
      assertThat(job.hasRestarted()).isFalse();
      job.stop().exits(0);
    }
  }

  @Test
  void aWiderKeyIsFollowedAndAReplayThenChangesNothing() throws Exception {
    orders.send("c", 3, 30);
    orders.send("d", 3, 30);
    try (Running job = shop.start()) {
      shop.awaitRows("orders", "1 10", "2 20");
      orders.alter("region,id", "id int32, amount int32, region string eu").send("c", 1, 11, "us");
      orders.send("u", 2, 21, "eu");
      shop.mend("orders");
      shop.awaitRows("orders", "1 10 eu", "1 11 us", "2 21 eu");
      orders.send("d", 1, 10, "eu");
      shop.awaitRows("orders", "1 11 us", "2 21 eu");
      assertCalmGoesOn();
      shop.awaitAllEqual();
      assertThat(job.hasRestarted()).isFalse();
    }
    assertThat(shop.tool.on(orders.topic, "replay").exits(0).count("dataFilesWritten")).isZero();
  }

  @Test
  void aRenamedKeyColumnIsFollowed() throws Exception {
    try (Running unused = shop.start()) {
      shop.awaitRows("orders", "1 10", "2 20");
      orders.alter("number", "number int32, amount int32").send("d", 1, 10);
      shop.mend("orders");
      shop.awaitRows("orders", "2 20");
      shop.awaitAllEqual();
    }
  }

  @Test
  void aGapPausesOneTableAndOnceEndsTheOthersAndFails() throws Exception {
    shop.once().exits(0);
    orders.send("c", 3, 30);
    TestKafka.expire(orders.topic);
    orders.send("c", 4, 40);
    calm.send("u", 1, 7);

    JsonNode paused = shop.once().exits(1).json().at("/paused/0");
    assertThat(paused.path("message").asText()).contains("expired");
    assertThat(shop.rows("calm")).containsExactly("1 7");
    assertThat(shop.rows("orders")).containsExactly("1 10", "2 20");

    Tool.asPrinted(paused.path("remedy").asText()).exits(0);
    shop.once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 10", "2 20", "4 40");

    orders.send("c", 5, 50);
    TestKafka.expire(orders.topic);
    shop.once().exits(1);
  }

  @Test
  void tablesThatAppearLaterPauseForAnUnusableStreamNoKeyAndANameClash() throws Exception {
    try (Running job = shop.start()) {
      shop.awaitRows("orders", "1 10", "2 20");
      TestKafka.send(shop.table("binary", "", "id int32").topic, new Message(null, "Struct{id=1}"));
      SourceTable clicks = shop.table("clicks", "", "page string");
      clicks.send("c", "home");
      clicks.send("c", "home");
      shop.table("south.orders", "id", "id int32").send("c", 9);
      String offered = shop.prefix + "_south_orders";

      assertThat(shop.awaitPaused("binary").path("reason").asText()).contains("StringConverter");
      assertThat(shop.awaitPaused(offered).path("reason").asText())
          .contains("would both go to silver.orders");
      assertCalmGoesOn();
      for (String table : List.of("binary", "clicks", offered)) {
        shop.mend(table);
      }
      shop.awaitRows("clicks", "home", "home");
      shop.awaitRows(offered, "9");
      Tool.awaitThat(() -> assertThat(shop.reasons("binary")).hasSize(1));
      assertThat(shop.rows("orders")).containsExactly("1 10", "2 20");
      assertThat(job.hasRestarted()).isFalse();
    }
  }

  @Test
  void aCommitThatKeepsFailingPausesOneTableUntilItWorks() throws Exception {
    SourceTable failing = shop.table("online_retail", "id", "id int32");
    failing.send("c", 1);
    try (Running job = shop.start();
        CatalogFaults catalog = new CatalogFaults(shop.tool.home())) {
      shop.awaitRows("online_retail", "1");
      catalog.failCommits("");
      failing.send("c", 2);
      assertThat(shop.awaitPaused("online_retail").path("reason").asText())
          .contains("injected commit failure");
      assertCalmGoesOn();
      catalog.allowCommits();
      shop.awaitRows("online_retail", "1", "2");
      assertThat(job.hasRestarted()).isFalse();
    }
  }

  @Test
  void namesComeFromTheTemplateAndTheSettingsAndDebeziumsOwnTopicsAreLeftOut() {
    shop.table("north.stock", "id", "id int32, secret string").send("c", 1, "x");
    shop.table("south.stock", "id", "id int32, secret string").send("c", 2, "y");
    for (String own : List.of("", ".transaction", ".public.debezium_signal", ".schema-history")) {
      TestKafka.send(TestKafka.create(shop.prefix + own, 1, Map.of()), Events.upsert("A", 1, 1));
    }
    String settings =
        shop.tool.file(
            "settings.yaml", "tables: [{topic-pattern: '.*south.*', exclude-column: secret}]");
    Result run =
        shop.once(
                "--table-name",
                "silver.{schema}_{table}",
                "--exclude-topic",
                ".*calm",
                "--config",
                settings)
            .exits(0);
    assertThat(run.json().get("tables").findValuesAsText("table"))
        .containsExactly("silver.north_stock", "silver.public_orders", "silver.south_stock");
    assertThat(shop.rows("north_stock")).containsExactly("1 x");
    assertThat(shop.rows("south_stock")).containsExactly("2");
    assertThat(shop.tool.run("compact", "--all").exits(0).out().lines()).hasSize(3);
    assertThat(shop.once("--table-name", "silver.{shema}").exits(2).err()).contains("{shema}");
  }

  private void assertCalmGoesOn() {
    calm.send("u", 1, ++beat);
    shop.awaitRows("calm", "1 " + beat);
  }
}

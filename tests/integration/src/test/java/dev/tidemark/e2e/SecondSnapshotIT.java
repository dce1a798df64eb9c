package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A snapshot through Kafka that does not mention some of the table's rows. */
class SecondSnapshotIT {
  private Shop shop;
  private SourceTable orders;

  @BeforeEach
  void open(@TempDir Path folder) {
    shop = new Shop(folder);
    orders = shop.table("orders", "id", "id int32");
    TestKafka.send(orders.topic, snapshot(10, 1, 2, 3, 4));
  }

  @Test
  void theRemedyDeletesTheRowsOfThisSnapshotAlone() throws Exception {
    once("--history").exits(0);
    TestKafka.send(orders.topic, snapshot(20, 1, 2, 4));
    Remedy.follow(once(), "snapshot", "partial-snapshot@");
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1", "2", "4");
    VerifyTopicIT.assertVerdict(shop.tool.on(orders.topic, "verify"), "equal");
    assertThat(shop.tool.on(orders.topic, "replay").exits(0).count("dataFilesWritten")).isZero();

    TestKafka.send(orders.topic, snapshot(30, 2));
    once().exits(1);
    once("--accept", "partial-snapshot").exits(0);
    assertThat(shop.rows("orders")).containsExactly("1", "2", "4");
  }

  @Test
  @Tag("slow")
  void aRunningJobWaitsForEveryPartitionAndThenFollowsTheAnswer() {
    long loaded;
    try (Running job = shop.start("--accept", "whole-snapshot")) {
      shop.awaitRows("orders", "1", "2", "3", "4");
      // The first rows can land in several commits, since each partition is read on its own.
      loaded = shop.tool.withTable("silver.orders", t -> t.currentSnapshot().sequenceNumber());
      List<Message> second = snapshot(20, 1, 2, 4, 5);
      TestKafka.send(orders.topic, second.subList(2, 4));
      TestKafka.send(orders.topic, second.subList(0, 2));
      shop.awaitRows("orders", "1", "2", "4", "5");
      assertThat(job.hasRestarted()).isFalse();
    }
    shop.tool.withTable(
        "silver.orders",
        table ->
            assertThat(table.snapshots())
                .filteredOn(each -> each.sequenceNumber() >= loaded)
                .hasSizeGreaterThan(1)
                .allSatisfy(each -> assertThat(Tool.rows(table, each)).hasSize(4)));
  }

  @Test
  void aSnapshotThatWasCutOffSaysNothingOfOtherRows() {
    TestKafka.send(orders.topic, snapshot(20, 1, 2, 3, 4).subList(0, 2));
    once().exits(0);
    assertThat(shop.rows("orders")).hasSize(4);
  }

  @Test
  void aFilteredSnapshotDoesNotGiveTheOtherRowsANewColumnsDefault() throws Exception {
    orders.alter("id", "id int32, channel string shop");
    TestKafka.send(
        orders.topic,
        snapshot(20, 1, 2).stream()
            .map(
                read ->
                    new Message(
                        read.key(),
                        read.value().replace("\"after\":{", "\"after\":{\"channel\":\"web\",")))
            .toList());
    Matcher answer = Pattern.compile("partial-snapshot@\\w+").matcher(once().exits(1).err());
    assertThat(answer.find()).isTrue();

    once("--accept", answer.group(), "--accept", "column-default").exits(0);

    assertThat(shop.rows("orders")).containsExactly("1 web", "2 web", "3 shop", "4 shop");
  }

  private List<Message> snapshot(long lsn, int... ids) {
    return IntStream.range(0, ids.length)
        .mapToObj(
            i -> {
              Message read =
                  orders.event("r", lsn, 1_700_000_001_000_000_000L + lsn * 1000 + i, ids[i]);
              String mark = i == ids.length - 1 ? "last" : i == 0 ? "first" : "true";
              return new Message(
                  read.key(),
                  read.value().replace("\"lsn\"", "\"snapshot\":\"" + mark + "\",\"lsn\""));
            })
        .toList();
  }

  private Result once(String... options) {
    return shop.tool.once(orders.topic, ArrayUtils.add(options, "--no-maintenance"));
  }
}

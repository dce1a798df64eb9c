package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Migrations that change stored rows without an event for them. */
class ChangedColumnsIT {
  private Shop shop;
  private SourceTable orders;

  @BeforeEach
  void open(@TempDir Path folder) {
    shop = new Shop(folder);
    orders = shop.table("orders", "id", "id int32, note string");
  }

  @Test
  void aDefaultReachesTheOlderRowsAloneInWhateverOrderTheyCome() throws Exception {
    Message first = event("c", 10, 1, "a");
    Message late = event("c", 30, 2, "b");
    orders.alter("id", "id int32, note string, channel string shop");
    send(event("c", 40, 3, "c", null), event("c", 50, 4, "d", "web"));
    once("--history").exits(0);
    send(first);
    Remedy.follow(once(), "channel", "--fill-older channel=shop");
    send(late);
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 a shop", "2 b shop", "3 c null", "4 d web");
    VerifyTopicIT.assertVerdict(shop.tool.on(orders.topic, "verify"), "equal");
  }

  @Test
  @Tag("slow")
  void theFilledValueFollowsLaterAltersAndSurvivesAReplay() throws Exception {
    send(event("c", 10, 1, "a"));
    Message late = event("c", 20, 2, "b");
    once("--history").exits(0);
    orders.alter("id", "id int32, note string, channel string 7");
    send(event("c", 30, 3, "c", "8"));
    Result stopped = once();
    assertThat(shop.rows("orders")).containsExactly("1 a null");
    Remedy.follow(stopped, "default");
    shop.alter("orders", "--rename-column", "channel=way", "--retype-column", "way=long").exits(0);
    send(late);
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 a 7", "2 b 7", "3 c 8");
    assertThat(shop.tool.on(orders.topic, "replay").exits(0).count("dataFilesWritten")).isZero();
    VerifyTopicIT.assertVerdict(shop.tool.on(orders.topic, "verify"), "equal");
  }

  @Test
  void aRequiredColumnWithoutADefaultTakesTheValueThatTheUserKnows() {
    send(event("c", 10, 1, "a"));
    orders.alter("id", "id int32, note string, rank int32");
    Message ranked = event("c", 20, 2, "b", 5);
    send(
        new Message(
            ranked.key(), ranked.value().replace("\"optional\":true", "\"optional\":false")));
    assertThat(once().exits(1).err()).contains("--fill-older rank=VALUE", "unfilled-column@rank");
    shop.alter("orders", "--fill-older", "rank=1").exits(0);
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 a 1", "2 b 5");
    assertThat(shop.alter("orders", "--fill-older", "note=x").exits(2).err()).contains("--fill");
  }

  @Test
  void aDefaultThatCameAfterItsColumnChangesNoRow() {
    send(event("c", 10, 1, "a"));
    orders.alter("id", "id int32, note string, channel string");
    send(event("c", 20, 2, "b", null));
    orders.alter("id", "id int32, note string, channel string shop");
    send(event("c", 30, 3, "c", "shop"));
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 a null", "2 b null", "3 c shop");
  }

  @Test
  void aRenameIsSeenBesideANewType() throws Exception {
    orders.alter("id", "id int32, code int32, note string");
    send(event("c", 10, 1, 7, "a"));
    once().exits(0);
    send(event("c", 11, 3, 8, "c"));
    orders.alter("id", "id int32, label string, note string");
    send(event("c", 20, 2, "x", "b"));
    Remedy.follow(once(), "--rename-column code=label");
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 7 a", "2 x b", "3 8 c");
  }

  @Test
  @Tag("slow")
  void aRenamedColumnKeepsTheTypeThatWasDeclaredForIt() throws Exception {
    String row = "{\"InvoiceNo\":\"%s\",\"%s\":\"KQQ=\"}";
    String type = "--column-type=cost=decimal(9,2)-base64";
    for (Message event :
        List.of(
            Events.event("c", "A", "null", row.formatted("A", "cost"), 1),
            Events.event("c", "B", "null", row.formatted("B", "price"), 2))) {
      String source = "\"version\":\"3\",\"table\":\"orders\",\"lsn\"";
      send(new Message(event.key(), event.value().replace("\"lsn\"", source)));
    }
    Remedy.follow(once(type), "--rename-column cost=price");
    once(type).exits(0);
    assertThat(shop.rows("orders")).containsExactly("A 105.00", "B 105.00");
  }

  @Test
  void columnsThatSwapTheirNamesStopTheTable() {
    orders.alter("id", "id int32, home string, work string");
    send(event("c", 10, 1, "a", "b"));
    orders.alter("id", "id int32, work string, home string");
    send(event("c", 20, 2, "c", "d"));
    assertThat(once().exits(1).err()).contains("home, work have changed places");
    assertThat(shop.rows("orders")).isEmpty();
  }

  @Test
  void aNewTableStartsFromTheOldestColumnsWhicheverPartitionHasThem() throws Exception {
    Message old = event("c", 10, 1, "a");
    orders.alter("number", "number int32, note string");
    List<Message> byPartition = List.of(event("c", 20, 2, "b"), old);
    for (int partition = 0; partition < 2; partition++) {
      Message each = byPartition.get(partition);
      TestKafka.send(
          new ProducerRecord<>(
              orders.topic, partition, TestKafka.bytes(each.key()), TestKafka.bytes(each.value())));
    }
    Remedy.follow(once(), "--rename-column id=number");
    once().exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 a", "2 b");
  }

  @Test
  void answersInAdvanceNeedNobody() {
    send(event("c", 10, 1, "a"));
    once().exits(0);
    orders.alter("id", "id int32, remark string, channel string shop");
    send(event("c", 20, 2, "b", "web"));
    once("--accept", "renamed-column", "--accept", "column-default").exits(0);
    assertThat(shop.rows("orders")).containsExactly("1 a shop", "2 b web");
  }

  @Test
  @Tag("slow")
  void aRunningJobPausesOneTableAndCommitsNothingWrong() throws Exception {
    SourceTable calm = shop.table("calm", "id", "id int32");
    orders.send("c", 1, "a");
    try (Running job = shop.start("--accept", "column-default")) {
      shop.awaitRows("orders", "1 a");
      orders.alter("id", "id int32, remark string").send("c", 2, "b");
      shop.awaitPaused("orders");
      calm.send("c", 1);
      shop.awaitRows("calm", "1");
      assertThat(shop.rows("orders")).containsExactly("1 a null");
      shop.mend("orders");
      shop.awaitRows("orders", "1 a", "2 b");
      orders.alter("id", "id int32, remark string, channel string shop").send("c", 3, "c", "web");
      shop.awaitRows("orders", "1 a shop", "2 b shop", "3 c web");
      assertThat(job.hasRestarted()).isFalse();
    }
  }

  @Test
  void eachShardGetsTheDefaultAsOfItsOwnMigration() throws Exception {
    String wider = "id int32, note string, channel string shop";
    send(in("east", event("c", 10, 1, "a")), in("west", event("c", 11, 2, "b")));
    Message unmigrated = in("west", event("c", 40, 5, "e"));
    orders.alter("id", wider);
    send(in("east", event("c", 20, 3, "c", null)));
    Remedy.follow(once(), "--fill-older");
    once().exits(0);
    send(unmigrated, in("west", event("c", 50, 4, "d", null)));

    once("--accept", "column-default").exits(0);

    assertThat(shop.rows("orders"))
        .containsExactly("1 a shop", "2 b shop", "3 c null", "4 d null", "5 e shop");
    VerifyTopicIT.assertVerdict(shop.tool.on(orders.topic, "verify"), "equal");
  }

  @Test
  void aColumnThatCameBackInOneShardKeepsItsValuesInAnother() {
    send(in("east", event("c", 10, 1, "a")), in("west", event("c", 11, 2, "b")));
    Message back = in("east", event("c", 30, 4, "d"));
    orders.alter("id", "id int32");
    send(in("east", event("c", 20, 3)), back);

    once("--accept", "column-default").exits(0);

    assertThat(shop.rows("orders")).containsExactly("1 null", "2 b", "3 null", "4 d");
    VerifyTopicIT.assertVerdict(shop.tool.on(orders.topic, "verify"), "equal");
  }

  @Test
  void aColumnThatWasGoneBeforeTheNextCameWasNotRenamed() {
    send(event("c", 10, 1, "a"), event("c", 30, 3, "c"));
    orders.alter("id", "id int32, note string, draft string");
    send(event("c", 20, 2, "b", "x"));
    orders.alter("id", "id int32, note string, extra string");
    send(event("c", 40, 4, "d", "y"));

    once().exits(0);
  }

  @Test
  void aColumnThatTakesTheNameOfADroppedOneIsNotFilledWithNull() throws Exception {
    send(event("c", 10, 1, "a"), event("c", 40, 3, "C"));
    orders.alter("id", "id int32, note string, next string");
    send(event("u", 20, 1, "a", "A"));
    orders.alter("id", "id int32, next string");
    send(event("c", 30, 2, "B"));

    Remedy.follow(once("--accept", "column-default"), "next", "new snapshot");

    once().exits(0);
  }

  @Test
  void theTruncateOfAnEmptyPartitionIsNoSignOfARename() {
    send(in("east", event("c", 10, 1, "a")), in("east", event("c", 30, 2, "b")));
    once().exits(0);
    send(in("west", truncate(20)));
    once().exits(0);
    assertThat(shop.rows("orders")).hasSize(2);

    send(in("east", truncate(40)), in("north", truncate(40)));
    once().exits(0);
    assertThat(shop.rows("orders")).isEmpty();
  }

  @Test
  void aDefaultReachesARowThatAFileHasCorrectedAndNoDelete() {
    send(event("c", 10, 1, "a"), event("c", 11, 9, "x"), event("d", 12, 9));
    once("--history").exits(0);
    shop.tool
        .run("apply", "--table", "silver.orders", shop.tool.file("fix.csv", "id,note\n1,z\n"))
        .exits(0);
    orders.alter("id", "id int32, note string, channel string shop");
    send(event("c", 20, 2, "b", "web"));

    once("--accept", "column-default").exits(0);

    assertThat(shop.rows("orders")).containsExactly("1 z shop", "2 b web");
    assertThat(shop.tool.rows("silver.orders__history"))
        .filteredOn(row -> row.get("_cdc_op").asText().equals("d"))
        .singleElement()
        .matches(row -> row.get("channel").isNull());
  }

  @Test
  void aColumnThatWasHashedSinceDoesNotGetItsDefaultInTheClear() {
    Message late = event("c", 10, 1, "a");
    orders.alter("id", "id int32, note string, channel string shop");
    send(event("c", 20, 2, "b", "shop"));
    once().exits(0);
    shop.alter("orders", "--hash-column", "channel").exits(0);
    send(late);

    assertThat(once("--accept", "column-default").exits(1).err()).contains("channel=VALUE");

    shop.alter("orders", "--fill-older", "channel=shop").exits(0);
    once().exits(0);
    assertThat(
            shop.tool.rows("silver.orders").stream()
                .map(row -> row.get("channel").asText())
                .distinct())
        .singleElement()
        .isNotEqualTo("shop");
  }

  private Message truncate(long lsn) {
    return new Message(null, event("t", lsn).value());
  }

  private static Message in(String shard, Message event) {
    return new Message(event.key(), event.value().replace("public.orders", shard));
  }

  private Message event(String op, long lsn, Object... values) {
    return orders.event(op, lsn, lsn * 1_000_000, values);
  }

  private void send(Message... events) {
    TestKafka.send(orders.topic, List.of(events));
  }

  private Result once(String... options) {
    return shop.tool.once(orders.topic, ArrayUtils.add(options, "--no-maintenance"));
  }
}

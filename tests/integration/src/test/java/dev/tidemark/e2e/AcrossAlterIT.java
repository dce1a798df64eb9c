package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Repeats of changes from before an {@code alter}, and comparisons with snapshots from then. */
class AcrossAlterIT {
  private static final long SECOND = 1_000_000_000L;
  private static final long SENT = 1_700_000_100 * SECOND + 1;
  private static final String UNCHANGED = "__debezium_unavailable_value";

  private Shop shop;
  private Tool tool;
  private int files;

  @BeforeEach
  void open(@TempDir Path home) {
    shop = new Shop(home);
    tool = shop.tool;
  }

  @Test
  void undoAndChangesCrossARenameThatMergedTwoColumns() {
    SourceTable people = shop.table("people", "id", "id int32, mail string");
    apply(List.of(people.event("c", 1, SENT, 1, "a"), people.event("c", 2, SENT, 2, "b")));
    people.alter("id", "id int32, email string");
    alter("--accept=replaced-column@mail");
    apply(List.of(people.event("u", 3, SENT, 2, "b2"), people.event("c", 4, SENT, 3, "c")));
    tool.run("tag", "good").exits(0);
    tool.run("alter", "--rename-column", "mail=email").exits(0);
    assertThat(tool.run("changes", "--from=good", "--json").exits(0).count("count")).isZero();

    tool.run("alter", "--rename-column", "email=address").exits(0);
    apply(List.of(people.event("u", 5, SENT, 3, "bad")));
    tool.run("tag", "bad").exits(0);
    assertThat(tool.run("changes", "--from=good", "--format=csv").exits(0).out().lines())
        .containsExactly("_cdc_change,id,address", "update_before,3,c", "update_after,3,bad");
    assertThat(tool.run("changes", "--from=bad", "--to=good").exits(2).err())
        .contains("cannot be compared");
    tool.run("undo", "--to=good").exits(0);
    assertThat(shop.rows("online_retail")).containsExactly("1 a", "2 b2", "3 c");
  }

  @Test
  @Tag("slow")
  void aMergeIntoAColumnOfNullsKeepsTheValues() {
    String row = "{\"InvoiceNo\":\"%s\",\"%s\":%s}";
    apply(List.of(Events.event("c", "A", "null", row.formatted("A", "mail", null), 1)));
    apply(List.of(Events.event("c", "B", "null", row.formatted("B", "email", "\"b\""), 2)));
    alter("--rename-column=mail=email");
    apply(List.of(Events.event("c", "C", "null", row.formatted("C", "email", "\"c\""), 3)));

    assertThat(shop.rows("online_retail")).containsExactly("A null", "B b", "C c");
  }

  @Test
  void aSeventhDigitPausesATimestampColumnUntilItIsText() throws Exception {
    SourceTable visits = shop.table("visits", "at", "at string");
    Function<String, Message> visit =
        at -> {
          Message event = visits.event("c", at.length(), SENT, at);
          String iso = "\"type\":\"string\",\"name\":\"io.debezium.time.IsoTimestamp\"";
          return new Message(
              event.key().replace("\"type\":\"string\"", iso),
              event.value().replace("\"type\":\"string\"", iso));
        };
    TestKafka.send(visits.topic, visit.apply("2025-02-03T08:00:00.5Z"));
    tool.once(visits.topic).exits(0);
    TestKafka.send(
        visits.topic,
        visit.apply("2025-02-03T08:00:00.5000001Z"),
        visit.apply("2025-02-03T08:00:00.500Z"));
    tool.once(visits.topic).exits(1);
    Tool.asPrinted(shop.status("visits").exits(3).json().path("remedy").asText()).exits(0);
    tool.once(visits.topic).exits(0);

    assertThat(shop.rows("visits"))
        .containsExactly("2025-02-03T08:00:00.500000", "2025-02-03T08:00:00.500000100");
    VerifyTopicIT.assertVerdict(tool.on(visits.topic, "verify").exits(0), "equal");
  }

  @Test
  void undoDoesNotCrossAMergeThatChangedTheType() {
    SourceTable people = shop.table("people", "id", "id int32, zip int32");
    apply(List.of(people.event("c", 1, SENT, 1, 7)));
    apply(List.of(people.alter("id", "id int32, code string").event("c", 2, SENT, 2, "x")));
    tool.run("tag", "good").exits(0);
    tool.run("alter", "--rename-column", "zip=code").exits(0);

    assertThat(tool.run("undo", "--to=good").exits(2).err()).contains("cannot be compared");
    assertThat(shop.rows("online_retail")).containsExactly("1 7", "2 x");
  }

  @Test
  void aReplayAfterARetypeWritesNothing() {
    replayAfter("--retype-column=amount=string --retype-column=size=string");
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "--drop-column=note",
        "--hash-column=note --exclude-column=amount",
        "--retype-column=size=double",
        "--fill=size=5, --drop-column=amount"
      })
  void aReplayAfterAnyOtherAlterWritesNothing(String alters) {
    replayAfter(alters);
  }

  @Test
  @Tag("slow")
  void aReplayAfterOlderRowsGotADefaultWritesNothing() throws Exception {
    SourceTable orders = shop.table("orders", "id", "id int32, amount int32");
    TestKafka.send(orders.topic, orders.send("c", 1, 10));
    tool.once(orders.topic).exits(0);
    orders.alter("id", "id int32, amount int32, region string eu").send("c", 2, 20, "us");
    tool.once(orders.topic);
    Tool.asPrinted(shop.status("orders").json().path("remedy").asText()).exits(0);
    tool.once(orders.topic).exits(0);

    assertThat(shop.rows("orders")).containsExactly("1 10 eu", "2 20 us");
    assertThat(tool.on(orders.topic, "replay").exits(0).count("dataFilesWritten")).isZero();
  }

  private void replayAfter(String alters) {
    SourceTable orders =
        shop.table("orders" + files++, "id", "id int32, amount int32, note string, size int32");
    List<Message> events =
        List.of(
            orders.event("r", 10, SENT, 1, 10, "AAAA", null),
            orders.event("c", 20, SENT + 1, 2, 20, "BBBB", 2),
            orders.event("u", 30, SENT + 2, 2, 21, UNCHANGED, 2),
            orders.event("c", 40, SENT + 3, 3, 30, null, null),
            orders.event("u", 50, SENT + 4, 3, 31, "CCCC", null),
            orders.event("c", 60, SENT + 5, 4, 40, "DDDD", 4),
            orders.event("d", 70, SENT + 6, 4));
    TestKafka.send(orders.topic, events);
    TestKafka.send(orders.topic, events);
    String table = "--table=silver.orders" + files;
    tool.once(orders.topic, table, "--history", "--no-maintenance").exits(0);
    alter(alters, table);
    String history = tool.run("show", "--history", table).exits(0).out();

    Result replay = tool.on(orders.topic, "replay", table).exits(0);
    assertThat(replay.count("dataFilesWritten")).isZero();
    assertThat(tool.run("show", "--history", table).out()).isEqualTo(history);
  }

  @Test
  void anAppendOnlyTableKnowsARedeliveryAfterADrop() {
    redeliverAfter("--drop-column=note");
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "--retype-column=price=string",
        "--hash-column=page --fill=note=none",
        "--exclude-column=note, --retype-column=price=string"
      })
  void anAppendOnlyTableKnowsARedeliveryAfterAnyOtherAlter(String alters) {
    redeliverAfter(alters);
  }

  @Test
  void anAppendOnlyTableKnowsARedeliveryAfterAColumnCameBack() {
    SourceTable clicks = shop.table("clicks", "", "page string, note string");
    apply(List.of(clicks.event("c", 10, SENT, "a", "x")), "--append-only");
    alter("--drop-column=note");
    apply(List.of(clicks.event("c", 20, SENT + 1, "b", "y")));
    alter("--retype-column=note=string");
    apply(List.of(clicks.event("c", 20, SENT + 60 * SECOND, "b", "y")));

    assertThat(tool.rows()).hasSize(2);
  }

  /** The alter comes in the middle of a COPY, whose rows share their place in the log. */
  private void redeliverAfter(String alters) {
    SourceTable clicks = shop.table("clicks", "", "page string, price double, note string");
    List<Object[]> rows =
        List.of(
            new Object[] {"a", 1.5, "x"},
            new Object[] {"b", 2, null},
            new Object[] {"b", 2, null},
            new Object[] {"c", 3.5, "y"},
            new Object[] {"d", 4.5, "z"});
    List<Message> first =
        Stream.of(0, 1, 2, 3)
            .map(i -> clicks.event("c", i == 0 ? 10 : 20, SENT + i, rows.get(i)))
            .toList();
    apply(first.subList(0, 3), "--append-only");
    alter(alters);
    apply(first.subList(3, 4));
    assertThat(tool.rows()).hasSize(4);

    apply(
        Stream.of(0, 1, 2, 3, 4)
            .map(i -> clicks.event("c", i == 0 ? 10 : 20, SENT + 60 * SECOND + i, rows.get(i)))
            .toList());
    assertThat(tool.rows()).hasSize(5);
    assertThat(shop.reasons("online_retail")).isEmpty();
  }

  /** A comma stands between two commands. */
  private void alter(String alters, String... more) {
    for (String options : alters.split(", ", -1)) {
      tool.run(ArrayUtils.addAll(("alter " + options).split(" ", -1), more)).exits(0);
    }
  }

  private void apply(List<Message> events, String... options) {
    String lines =
        events.stream()
            .map(event -> "{\"key\":" + event.key() + ",\"value\":" + event.value() + "}")
            .collect(Collectors.joining("\n"));
    String file = tool.file("events" + files++ + ".jsonl", lines);
    Result result =
        tool.run(ArrayUtils.addAll(new String[] {"apply", "--no-maintenance", file}, options));
    result.exits(0);
  }
}

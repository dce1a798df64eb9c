package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A key changes beside a large value, for which the source sends only a placeholder. */
class MovedValuesIT {
  private static final String UNCHANGED = "__debezium_unavailable_value";

  private Shop shop;
  private SourceTable notes;
  private long emitted;

  @BeforeEach
  void open(@TempDir Path folder) {
    shop = new Shop(folder);
    notes = shop.table("notes", "id", "id int32, text string");
  }

  @Test
  void theValueFollowsItsRowThroughSeveralKeysAndARedelivery() {
    TestKafka.send(notes.topic, List.of(event("c", 10, 1, "one"), event("c", 11, 7, "seven")));
    once("--history").exits(0);
    for (int delivery = 0; delivery < 2; delivery++) {
      List<Message> events = new ArrayList<>(move(20, 1, 2));
      events.addAll(move(30, 2, 3));
      events.addAll(move(40, 7, 1));
      events.add(event("u", 50, 3, UNCHANGED));
      TestKafka.send(notes.topic, events);
      once().exits(0);
      assertThat(shop.rows("notes")).containsExactly("1 seven", "3 one");
    }
    assertThat(shop.tool.rows("silver.notes__history"))
        .filteredOn(row -> !row.get("_cdc_op").asText().equals("d"))
        .extracting(row -> row.get("id") + " " + row.get("text").asText())
        .containsExactlyInAnyOrder("1 one", "7 seven", "2 one", "3 one", "3 one", "1 seven");
    VerifyTopicIT.assertVerdict(shop.tool.on(notes.topic, "verify"), "equal");
  }

  @Test
  @Tag("slow")
  void aReplayFindsTheValueOfARowThatAnEarlierRunDeleted() {
    TestKafka.send(notes.topic, event("c", 10, 1, "one"));
    List<Message> move = move(20, 1, 2);
    TestKafka.send(notes.topic, move.get(0));
    once().exits(0);
    TestKafka.send(notes.topic, move.get(1));
    assertThat(once().exits(1).err()).contains("replay");
    assertThat(shop.rows("notes")).isEmpty();
    shop.tool.on(notes.topic, "replay").exits(3);
    once().exits(0);
    assertThat(shop.rows("notes")).containsExactly("2 one");
  }

  @Test
  void aValueThatNoEventHoldsIsNullOnlyOnRequest() throws Exception {
    TestKafka.send(notes.topic, event("u", 10, 1, UNCHANGED));
    Result stopped = once();
    assertThat(shop.rows("notes")).isEmpty();
    Remedy.follow(stopped, "text", "REPLICA IDENTITY FULL");
    once().exits(3);
    assertThat(shop.rows("notes")).containsExactly("1 null");
  }

  @Test
  void aMoveThatATruncateHasUndoneNeedsNoValue() {
    TestKafka.send(notes.topic, event("c", 10, 1, "one"));
    TestKafka.send(notes.topic, move(20, 1, 2));
    TestKafka.send(notes.topic, new Message(null, event("t", 30).value()), event("c", 40, 3, "x"));
    once().exits(0);

    TestKafka.send(notes.topic, move(20, 1, 2));
    once().exits(0);

    assertThat(shop.rows("notes")).containsExactly("3 x");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aMoveThatIsSentAgainAfterAnAlterKeepsItsValue(boolean updated) {
    notes.alter("id", "id int32, text string, size int32");
    TestKafka.send(notes.topic, event("c", 10, 1, "one", 3));
    for (int delivery = 0; delivery < 2; delivery++) {
      TestKafka.send(notes.topic, event("d", 20, 1), event("c", 20, 2, UNCHANGED, 3));
      if (updated) {
        TestKafka.send(notes.topic, event("u", 30, 2, UNCHANGED, 4));
      }
      once().exits(0);
      shop.alter("notes", "--drop-column", "size").exits(0);
    }

    assertThat(shop.rows("notes")).containsExactly("2 one");
  }

  @Test
  void aDryRunShowsTheRowUnderItsNewKey() {
    TestKafka.send(notes.topic, event("c", 10, 1, "one"));
    once().exits(0);
    List<Message> move = move(20, 1, 2);
    String file = shop.tool.file("move.jsonl", move.get(0).value() + "\n" + move.get(1).value());

    assertThat(shop.tool.run("apply", "--table", "silver.notes", "--dry-run", file).exits(0).out())
        .containsPattern("insert +2 +one");
  }

  private List<Message> move(long lsn, int from, int to) {
    return List.of(event("d", lsn, from), event("c", lsn, to, UNCHANGED));
  }

  private Message event(String op, long lsn, Object... values) {
    return notes.event(op, lsn, ++emitted, values);
  }

  private Result once(String... options) {
    return shop.tool.once(notes.topic, ArrayUtils.add(options, "--no-maintenance"));
  }
}

package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AppendOnlyIT {
  private static final long SECOND = 1_000_000_000L;
  private static final long SENT = 1_700_000_100 * SECOND + 1;

  private Shop shop;
  private SourceTable clicks;

  @BeforeEach
  void create(@TempDir Path home) {
    shop = new Shop(home);
    clicks = shop.table("clicks", "", "page string");
  }

  @Test
  void equalRowsStayTwoThroughARedeliveryAndAReplay() {
    // A snapshot's rows share a position, and so do those of one COPY.
    send(clicks.event("r", 10, SENT, "a"), clicks.event("r", 10, SENT + 5, "a"));
    send(clicks.event("c", 20, SENT + 10, "b"), clicks.event("c", 30, SENT + 20, "b"));
    send(clicks.event("c", 40, SENT + 30, "c"), clicks.event("c", 40, SENT + 40, "c"));
    shop.tool.once(clicks.topic, "--append-only").exits(0);

    long later = SENT + 60 * SECOND;
    send(
        clicks.event("c", 30, later, "b"),
        clicks.event("c", 40, later + 10, "c"),
        clicks.event("c", 40, later + 20, "c"),
        clicks.event("c", 50, later + 30, "d"));
    assertThat(shop.tool.once(clicks.topic).exits(0).count("skipped")).isEqualTo(3);
    send(clicks.event("c", 50, later + 60 * SECOND, "d"));
    assertThat(shop.tool.once(clicks.topic).exits(0).count("skipped")).isOne();
    assertThat(shop.tool.on(clicks.topic, "replay").exits(0).count("dataFilesWritten")).isZero();
    assertThat(shop.rows("clicks")).containsExactly("a", "a", "b", "b", "c", "c", "d");
    shop.awaitAllEqual();
  }

  @Test
  void updatesAndDeletesBecomeRejectsAndASecondSnapshotDoesOnRequest() throws Exception {
    send(
        clicks.event("r", 10, SENT, "a"),
        clicks.event("u", 20, SENT + 1, "b"),
        clicks.event("d", 30, SENT + 2, "b"),
        clicks.event("r", 40, SENT + 60 * SECOND, "a"));
    Remedy.follow(shop.tool.once(clicks.topic, "--append-only"), "snapshot");
    assertThat(shop.tool.once(clicks.topic, "--append-only").exits(3).count("rejected"))
        .isEqualTo(3);
    assertThat(shop.rows("clicks")).containsExactly("a");
    assertThat(String.join("\n", shop.reasons("clicks")))
        .contains("this update", "this delete", "snapshot");
  }

  @Test
  void amongSeveralTablesItAppliesToThoseWithoutAKey() {
    clicks.send("c", "a");
    SourceTable keyed = shop.table("pages", "id", "id int32, name string");
    keyed.send("c", 1, "a");
    keyed.send("u", 1, "b");
    shop.once("--append-only").exits(0);
    assertThat(shop.rows("clicks")).containsExactly("a");
    assertThat(shop.rows("pages")).containsExactly("1 b");
    assertThat(shop.tool.once(keyed.topic, "--append-only").exits(2).err()).contains("has a key");
  }

  @Test
  void aRedeliveryThatHasForgottenThePreviousCommitIsNoNewRow() {
    String event = clicks.event("c", 20, SENT, "a").value();
    String again = clicks.event("c", 20, SENT + 60 * SECOND, "a").value();
    send(
        new Message(null, event.replace("\"lsn\"", "\"sequence\":\"[25,20]\",\"lsn\"")),
        clicks.event("c", 30, SENT + 1, "b"),
        new Message(null, again.replace("\"lsn\"", "\"sequence\":\"[null,20]\",\"lsn\"")));
    shop.tool.once(clicks.topic, "--append-only").exits(0);
    assertThat(shop.rows("clicks")).containsExactly("a", "b");
    shop.awaitAllEqual();
  }

  @Test
  void equalNeighboursThatACoarseClockCannotTellApartAreAskedAbout() throws Exception {
    Message event = clicks.event("c", 20, SENT - 1, "a");
    send(event, event);
    Remedy.follow(shop.tool.once(clicks.topic, "--append-only"), "redelivery");
    assertThat(shop.tool.once(clicks.topic, "--append-only").exits(3).count("rejected")).isOne();
  }

  private void send(Message... events) {
    Stream.of(events)
        .forEach(
            event ->
                TestKafka.send(
                    new ProducerRecord<>(clicks.topic, 0, null, TestKafka.bytes(event.value()))));
  }
}

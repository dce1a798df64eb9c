package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each odd stream lands, or its command says what is wrong, through a file and through Kafka. */
class OddStreamsIT {
  /** What the streams that stop are told with. They land once the printed remedy has run. */
  private static final Map<String, String> MENDED =
      Map.of(
          "column-readded", "remark was dropped and added again",
          "column-renamed", "shelf has taken the place of bin. If it was renamed",
          "key-column-renamed", "That looks like a rename");

  /** These stop before a row is wrong, and only the database could settle them. */
  private static final Map<String, String> STOPPED =
      Map.of(
          "identity-using-index", "REPLICA IDENTITY USING INDEX",
          "key-dropped", "primary key was dropped",
          "key-wider-than-kafkas", "update matched no row",
          "keyless-snapshot", "key is not unique");

  /** What the records that cannot be used are told with. Every other stream must land. */
  private static final Map<String, String> TOLD =
      Map.ofEntries(
          Map.entry("mysql-unsigned-wrapped", "decimal(20,0)"),
          Map.entry("schemaless-long-decimal", "more digits than a double holds"),
          Map.entry("scylla-partial-update", "from Scylla"),
          Map.entry("yugabyte-grpc", "from YugabyteDB"));

  @TempDir Path home;
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  static List<Case> streams() {
    return Case.all("odd-streams");
  }

  @ParameterizedTest
  @MethodSource("streams")
  void throughApply(Case stream) throws Exception {
    judge(stream, () -> apply(stream, stream.options()));
  }

  @ParameterizedTest
  @MethodSource("streams")
  @Tag("slow")
  void throughKafka(Case stream) throws Exception {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, stream.events());
    judge(stream, () -> once(topic, stream.options()));
    if (!TOLD.containsKey(stream.name()) && !STOPPED.containsKey(stream.name())) {
      VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "equal");
    }
  }

  /** A commit and a new start after every record, and then all of them once more. */
  @ParameterizedTest
  @ValueSource(strings = {"key-shift", "routed-truncate", "custom-placeholder"})
  @Tag("slow")
  void whatALaterRecordNeedsIsKeptInTheTable(String name) {
    Case stream = Case.odd(name);
    String topic = TestKafka.newTopic();
    String[] options = stream.options();
    for (Message event : stream.events()) {
      TestKafka.send(topic, event);
      if (event.value() != null) {
        once(topic, options).exits(0);
        options = new String[0];
      }
    }
    TestKafka.send(
        topic,
        stream.events().stream()
            .map(
                event ->
                    new Message(
                        event.key(),
                        event.value() == null
                            ? null
                            : event.value().replaceAll("(\"op\":\".\".*\"ts_ns\":)179", "$1180")))
            .toList());
    once(topic).exits(0);
    stream.check(tool.rows());
    VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "equal");
  }

  @ParameterizedTest
  @ValueSource(strings = {"column-readded", "column-renamed", "key-column-renamed"})
  @Tag("slow")
  void aChangeOfColumnsIsAskedOnceAlsoAcrossStarts(String name) throws Exception {
    String topic = TestKafka.newTopic();
    int stops = 0;
    for (Message event : Case.odd(name).events()) {
      TestKafka.send(topic, event);
      Result result = once(topic);
      if (result.status() != 0) {
        Remedy.follow(result, MENDED.get(name));
        once(topic).exits(0);
        stops++;
      }
    }
    assertThat(stops).isOne();
    Case.odd(name).check(tool.rows());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "mysql-unsigned-wrapped | digest=decimal(20,0)",
        "schemaless-long-decimal | balance=decimal(38,18)"
      })
  void theAdvisedTypeHoldsALongNumber(String name, String type) {
    apply(Case.odd(name), "--column-type", type).exits(0);
    Case.odd(name).check(tool.rows());
  }

  @Test
  void aLongNumberIsRoundedOnlyOnRequest() {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, Case.odd("schemaless-long-decimal").events());
    once(topic).exits(3);
    tool.on(topic, "replay", "--column-type", "balance=double-rounded").exits(3);
    assertThat(tool.rows())
        .extracting(row -> row.get("balance").asDouble())
        .containsExactlyInAnyOrder(12.5, 5.123456789012345678, 1000.0);
    VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "equal");
  }

  @Test
  void noFixRemovesARowWhoseRecordVerifyCannotRead() {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, Case.odd("schemaless-long-decimal").events());
    once(topic).exits(3);
    tool.run("apply", tool.file("mended.csv", "id,balance\n2,5.12\n")).exits(0);

    Result verified = tool.on(topic, "verify", "--fixes", home.resolve("fixes.jsonl").toString());

    assertThat(List.of(verified.count("fixes"), verified.count("fixesLeftOut")))
        .containsExactly(0L, 1L);
  }

  @Test
  void aRenamedKeyGoesOnOnceTheTablesColumnHasItsName() {
    Case stream = Case.odd("key-column-renamed");
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, stream.events().subList(0, 3));
    once(topic).exits(0);
    TestKafka.send(topic, stream.events().subList(3, stream.events().size()));
    assertThat(once(topic).exits(1).err()).contains("--rename-column id=vendor_id");
    tool.change(table -> table.updateSchema().renameColumn("id", "vendor_id").commit());
    once(topic).exits(0);
    stream.check(tool.rows());
  }

  @Test
  void aKeyThatLeavesOutTheShardIsRefused() {
    assertThat(apply(Case.odd("routed-shards-named"), "--key", "order_no").exits(2).err())
        .contains("--key order_no,shard_id");
    apply(Case.odd("routed-shards-named"), "--key", "order_no,shard_id").exits(0);
    Case.odd("routed-shards-named").check(tool.rows());
  }

  @Test
  void aColumnThatExistsKeepsItsBitOrder() {
    tool.create(
        new Schema(
            NestedField.optional(1, "id", Types.IntegerType.get()),
            NestedField.optional(2, "mask", Types.BinaryType.get())),
        Map.of());
    apply(Case.odd("mysql-bit-order")).exits(0);
    assertThat(tool.rows())
        .extracting(row -> row.get("mask").asText())
        .containsExactlyInAnyOrder("3412", "0100", "0080");
  }

  private void judge(Case stream, Supplier<Result> command) throws Exception {
    Result result = command.get();
    if (MENDED.containsKey(stream.name())) {
      Remedy.follow(result, MENDED.get(stream.name()));
      result = command.get();
    } else if (STOPPED.containsKey(stream.name())) {
      assertThat(tool.rows()).isEmpty();
      for (int stops = 0; stops == 0 || (stops < 2 && result.status() == 1); stops++) {
        Remedy.follow(result, STOPPED.get(stream.name()));
        result = command.get();
      }
      result.exits(3);
      assertThat(reasons().toString()).contains(STOPPED.get(stream.name()));
      return;
    }
    String told = TOLD.get(stream.name());
    if (told == null) {
      result.exits(0);
      stream.check(tool.rows());
      return;
    }
    assertThat(stream.description().get("must").asText()).isEqualTo("land or tell");
    assertThat(result.status()).as(result.err()).isIn(2, 3);
    assertThat(result.err() + reasons()).contains(told, stream.description().path("says").asText());
  }

  private List<String> reasons() {
    return tool.rows(Companions.rejects(TableSpec.DEFAULT_NAME)).stream()
        .map(row -> row.get("reason").asText())
        .toList();
  }

  private Result apply(Case stream, String... options) {
    return tool.run(
        Stream.concat(
                Stream.of("apply", stream.eventsFile().toString(), "--no-maintenance"),
                Stream.of(options))
            .toArray(String[]::new));
  }

  private Result once(String topic, String... options) {
    return tool.once(
        topic,
        Stream.concat(Stream.of("--no-maintenance"), Stream.of(options)).toArray(String[]::new));
  }
}

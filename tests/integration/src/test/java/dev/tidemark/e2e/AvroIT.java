package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Avro from a real converter and a real registry. */
@Tag("slow")
class AvroIT {
  private static final Case BASIC = new Case("pg-basic");

  @TempDir Path home;
  private Tool tool;
  private Registry registry;
  private String topic;

  @BeforeEach
  void open() throws Exception {
    registry = Registry.shared();
    tool = new Tool(home);
    topic = TestKafka.newTopic();
  }

  @Test
  void everyCapturedCaseGivesTheTableThatItGivesAsJson() throws Exception {
    List<Case> cases =
        Case.all().stream()
            .filter(each -> each.events().get(0).value().startsWith("{\"schema\""))
            .toList();
    assertThat(cases).hasSizeGreaterThan(28);
    for (Case each : cases) {
      TestKafka.send(TestKafka.create("as-json." + each, 3, Map.of()), each.events());
      registry.send(
          TestKafka.create("as-avro." + each, 3, Map.of()),
          Registry.Framing.CONFLUENT,
          each.name().equals("pg-add-column-default")
              ? each.events()
              : each.events().stream().map(AvroIT::withoutDefaults).toList());
    }
    String[] run = {
      "run",
      "--once",
      "--json",
      "--accept",
      "defaults-for-nulls",
      "--no-maintenance",
      "--bootstrap-servers",
      TestKafka.servers(),
      "--topic-pattern",
      "as-(json|avro)[.].*",
      "--table-name",
      "{schema}.{table}",
      "--schema-registry",
      registry.url() + Registry.Framing.CONFLUENT.path
    };

    List<String> remedies = tool.run(run).exits(1).json().get("paused").findValuesAsText("remedy");
    assertThat(remedies).as("a new default and a second snapshot, in both formats").hasSize(4);
    for (String remedy : remedies) {
      Tool.asPrinted(remedy).exits(0);
    }
    tool.run(run).exits(0);

    for (Case each : cases) {
      each.check(tool.rows("as-avro." + each));
      assertThat(tool.rows("as-avro." + each))
          .as(each.name())
          .containsExactlyInAnyOrderElementsOf(tool.rows("as-json." + each));
      assertThat(columns("as-avro." + each)).isEqualTo(columns("as-json." + each));
      assertThat(tool.rows("as-avro." + each + "__rejects"))
          .hasSameSizeAs(tool.rows("as-json." + each + "__rejects"));
    }
  }

  /** Apicurio's converter would write a column's default in place of null. */
  private static Message withoutDefaults(Message event) {
    return new Message(
        event.key(),
        event.value() == null
            ? null
            : event.value().replaceAll("\"default\":(\"[^\"]*\"|[^,}]*),", ""));
  }

  private List<String> columns(String table) {
    return tool.withTable(
        table,
        found ->
            found.schema().columns().stream()
                .map(column -> column.name() + " " + column.type() + " " + column.doc())
                .toList());
  }

  @ParameterizedTest
  @EnumSource
  void aTopicSwitchesFromJsonAndBackAndCanBeVerifiedAndReplayed(Registry.Framing framing)
      throws Exception {
    List<Message> events = BASIC.events();
    TestKafka.send(topic, events.subList(0, 2));
    registry.send(topic, framing, events.subList(2, events.size()));
    TestKafka.send(topic, events.subList(0, 4));
    String[] options = {"--schema-registry", registry.url() + framing.path};

    assertThat(tool.once(topic, options).exits(0).count("events")).isEqualTo(events.size() + 4);
    BASIC.check(tool.rows());
    VerifyTopicIT.assertVerdict(tool.on(topic, "verify", options), "equal");
    assertThat(tool.on(topic, "replay", options).exits(0).count("dataFilesWritten")).isZero();
  }

  @Test
  void aDefaultThatMayStandForNullPausesTheTable() throws Exception {
    registry.send(topic, Registry.Framing.HEADERS, new Case("pg-null-with-default").events());
    String[] options = {"--schema-registry", registry.url() + Registry.Framing.HEADERS.path};

    assertThat(tool.once(topic).exits(2).err()).contains("--schema-registry");
    Result paused = tool.once(topic, options);
    assertThat(tool.rows()).isEmpty();

    Remedy.follow(paused, "Country, Quantity", "ignore.default.for.nullables");
    tool.once(topic, options).exits(0);
    assertThat(tool.rows()).hasSize(5);
  }

  @Test
  void oneNullProvesThatTheConverterKeepsThem() throws Exception {
    String[] options = {"--schema-registry", registry.url() + Registry.Framing.CONFLUENT.path};
    int id =
        registry.register(
            topic + "-value",
            """
            {"type": "record", "name": "Row", "fields": [
              {"name": "InvoiceNo", "type": "string"},
              {"name": "Quantity", "type": [{"type": "int", "connect.default": 1}, "null"], "default": 1}]}
            """);

    sendRow(id, 0, 'a', 0, 4);
    tool.once(topic, options).exits(0);
    sendRow(id, 1, 'b', 0, 2);
    tool.once(topic, options).exits(1);
    sendRow(id, 2, 'c', 2);
    tool.once(topic, options).exits(0);
    sendRow(id, 0, 'd', 0, 2);
    tool.once(topic, options).exits(0);

    assertThat(tool.rows())
        .extracting(row -> row.get("InvoiceNo").asText() + row.get("Quantity"))
        .containsExactlyInAnyOrder("a2", "b1", "cnull", "d1");
  }

  /** The quantity is a union's branch and then its value, each doubled as Avro writes numbers. */
  private void sendRow(int schema, int partition, char invoice, int... quantity) {
    ByteBuffer value = ByteBuffer.allocate(7 + quantity.length);
    value.put((byte) 0).putInt(schema).put((byte) 2).put((byte) invoice);
    IntStream.of(quantity).forEach(part -> value.put((byte) part));
    byte[] key = TestKafka.bytes("{\"InvoiceNo\":\"" + invoice + "\"}");
    TestKafka.send(new ProducerRecord<>(topic, partition, key, value.array()));
  }

  @Test
  void anUnknownIdAndBytesThatDoNotFitAreRejects() throws Exception {
    registry.send(topic, Registry.Framing.CONFLUENT, BASIC.events());
    TestKafka.send(new ProducerRecord<>(topic, new byte[] {0, 0, 1, 0, 0, 2, 4}));
    TestKafka.send(new ProducerRecord<>(topic, new byte[] {0, 0, 0, 0, 1, 127, 127, 127}));

    tool.once(topic, "--schema-registry", registry.url() + Registry.Framing.CONFLUENT.path)
        .exits(3);
    BASIC.check(tool.rows());
    Result rejects = tool.run("rejects", "--json").exits(0);
    assertThat(rejects.count("count")).isEqualTo(2);
    assertThat(rejects.out())
        .contains("does not know the schema 65536", "does not fit the Avro schema");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "Basic bWU6b3Blbi1zZXNhbWU= | username: me, password: open-sesame",
        "Bearer open-sesame | token: open-sesame"
      })
  void aLoginAndTlsAreUsed(String authorization, String login) throws Exception {
    registry.send(topic, Registry.Framing.CONFLUENT, BASIC.events());
    try (RegistryGateway gateway = new RegistryGateway(registry, authorization)) {
      assertThat(once(gateway.settings(login, false)).exits(1).err()).contains("is not trusted");
      assertThat(once(gateway.settings(login + "-not", true)).exits(1).err())
          .contains("refused the login")
          .doesNotContain("open-sesame");
      once(gateway.settings(login, true)).exits(0);
    }
    BASIC.check(tool.rows());
  }

  @Test
  void aRegistryThatIsDownIsWaitedForAndMakesNoReject() throws Exception {
    TestKafka.send(topic, BASIC.events().subList(0, 2));
    try (RegistryGateway gateway = new RegistryGateway(registry, "Bearer open");
        Running job =
            tool.start(
                topic,
                "--commit-interval",
                "200ms",
                "--config",
                tool.file("a.yaml", gateway.settings("token: open, timeout: 1s", true)))) {
      gateway.down = true;
      registry.send(topic, Registry.Framing.CONFLUENT, BASIC.events());
      Tool.awaitThat(() -> assertThat(job.hasRestarted()).isTrue());
      assertThat(gateway.turnedAway).hasValueGreaterThan(1);
      gateway.down = false;
      Tool.awaitThat(() -> BASIC.check(tool.rows()));
    }
    assertThat(tool.rows(Companions.rejects(TableSpec.DEFAULT_NAME))).isEmpty();
  }

  private Result once(String settings) {
    return tool.once(topic, "--config", tool.file("a.yaml", settings));
  }
}

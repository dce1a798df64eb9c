package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.cli.Cli;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Set-ups and mistakes that must not cost a change without a word. */
class SilentLossIT {
  private static final String REJECTS = Companions.rejects(TableSpec.DEFAULT_NAME);
  private static final String LINES = "InvoiceNo,Quantity\nA,1\nA,2\nA,3\nB,4\n";

  @TempDir Path home;
  private final String topic = TestKafka.newTopic();
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @ParameterizedTest(name = "{0} readers, {1} merge tasks")
  @CsvSource({"1,3", "3,2"})
  void theMergeMayHaveAnotherParallelismThanTheSource(int readers, int mergers) {
    TestKafka.send(topic, IntStream.range(0, 40).mapToObj(i -> upsert("k" + i, 1, 1 + i)).toList());
    Map<String, String> vertices = new HashMap<>();
    try (Running job = tool.start(topic, "--commit-interval", "100ms", "--no-maintenance")) {
      Tool.FLINK
          .cluster()
          .getArchivedExecutionGraph(job.jobId().orElseThrow())
          .join()
          .getAllVertices()
          .forEach((id, vertex) -> vertices.put(vertex.getName(), id.toString()));
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(40));
    }
    TestKafka.send(topic, IntStream.range(1, 40).mapToObj(i -> delete("k" + i, 100 + i)).toList());
    String settings =
        tool.file(
            "a.yaml",
            "flink: {pipeline.jobvertex-parallelism-overrides: '%s:%d,%s:%d'}"
                .formatted(vertices.get("Source: read"), readers, vertices.get("merge"), mergers));

    // On a cluster of its own, since it is the cluster that applies the overrides.
    StringWriter said = new StringWriter();
    int status =
        new Cli(new PrintWriter(said), new PrintWriter(said), new Cli.Host() {})
            .run(
                "run",
                "--once",
                "--home",
                home.toString(),
                "--bootstrap-servers",
                TestKafka.servers(),
                "--topic",
                topic,
                "--parallelism",
                "3",
                "--config",
                settings);

    assertThat(status).as("%s", said).isZero();
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("k0");
  }

  @Test
  void aTombstoneIsNotDroppedBecauseTheTopicsSettingsAreHidden() throws Exception {
    String hidden = TestKafka.create("hidden." + topic, 1, Map.of("cleanup.policy", "compact"));
    ResourcePattern resource = new ResourcePattern(ResourceType.TOPIC, hidden, PatternType.LITERAL);
    AclBinding denial =
        new AclBinding(
            resource,
            new AccessControlEntry(
                "User:*", "*", AclOperation.DESCRIBE_CONFIGS, AclPermissionType.DENY));
    TestKafka.ADMIN
        .createAcls(
            List.of(
                new AclBinding(
                    resource,
                    new AccessControlEntry(
                        "User:*", "*", AclOperation.ALL, AclPermissionType.ALLOW)),
                denial))
        .all()
        .get();
    Tool.awaitThat(() -> assertThat(settingsAreShown(hidden)).isFalse());
    TestKafka.send(
        hidden,
        upsert("a", 1, 1),
        upsert("b", 1, 2),
        delete("b", 3),
        new Message(delete("b", 3).key(), null));
    tool.once(hidden).exits(0);

    TestKafka.send(hidden, new Message(upsert("a", 1, 1).key(), null));
    Remedy.follow(tool.once(hidden), "DescribeConfigs");
    tool.once(hidden).exits(3);
    assertThat(tool.rows(REJECTS)).singleElement().asString().contains("DescribeConfigs");

    TestKafka.ADMIN.deleteAcls(List.of(denial.toFilter())).all().get();
    Tool.awaitThat(() -> assertThat(settingsAreShown(hidden)).isTrue());
    tool.on(hidden, "replay").exits(3);
    assertThat(tool.rows()).isEmpty();
  }

  private static boolean settingsAreShown(String topic) {
    return TestKafka.ADMIN
        .describeConfigs(List.of(new ConfigResource(ConfigResource.Type.TOPIC, topic)))
        .all()
        .toCompletionStage()
        .handle((settings, failure) -> failure == null)
        .toCompletableFuture()
        .join();
  }

  @Test
  void twoTopicsShareATableOnlyIfItIsNamed() {
    String other = TestKafka.newTopic();
    TestKafka.send(topic, upsert("a", 1, 1));
    TestKafka.send(other, upsert("b", 1, 2));
    tool.once(topic).exits(0);

    assertThat(tool.once(other).exits(2).err()).contains("mirrors " + topic, "another --table");
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("a");
    tool.once(other, "--table", "silver.other").exits(0);
    tool.once(other, "--table", TableSpec.DEFAULT_NAME).exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("a", "b");
    tool.once(topic).exits(0);
  }

  @Test
  void underAPatternAClashIsMendedInTheSettingsFile() {
    String clashing = TestKafka.create("clash.orders__deleted", 1, Map.of());
    TestKafka.send(clashing, upsert("a", 1, 1));
    String[] run = {
      "run",
      "--once",
      "--bootstrap-servers",
      TestKafka.servers(),
      "--topic-pattern",
      "clash[.].*",
      "--config",
      tool.file("a.yaml", "")
    };

    assertThat(tool.run(run).exits(1).err())
        .contains(clashing, "is paused", "under tables in the settings file");
    tool.file("a.yaml", "tables: [{topic: " + clashing + ", table: silver.gone}]");
    tool.run(run).exits(0);
    assertThat(tool.rows("silver.gone")).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "op,InvoiceNo\nD,A\n",
        "InvoiceNo,Quantity\nA,30\n",
        "op,InvoiceNo,Quantity\nI,B,5\n",
        "op,InvoiceNo,Quantity\nI,C,5\nD,C,5\n"
      })
  void aCorrectionIsNotNumberedFromOne(String correction) {
    numbered(LINES).exits(0);
    List<JsonNode> rows = tool.rows();

    assertThat(numbered(correction).exits(2).err()).contains("Add the column LineNo");
    assertThat(
            tool.on(topic, "publish", tool.file("b.csv", correction), "--number-lines", "LineNo")
                .exits(2)
                .err())
        .contains("Add the column LineNo");
    assertThat(tool.rows()).containsExactlyInAnyOrderElementsOf(rows);
  }

  @Test
  void wholeInvoicesAndUnchangedLinesMayBeNumbered() {
    numbered(LINES).exits(0);
    numbered("InvoiceNo,Quantity\nA,1\nC,5\n").exits(0);
    numbered("InvoiceNo,Quantity\nA,1\nA,2\nA,30\nA,40\n").exits(0);
    numbered("op,InvoiceNo\nD,B\n").exits(0);
    assertThat(numbered(LINES).exits(0).err()).doesNotContain("Cannot");
    tool.run("apply", tool.file("c.csv", "InvoiceNo,LineNo,Quantity\nA,2,20\n")).exits(0);

    assertThat(tool.run("show", "--format", "csv").out())
        .isEqualToNormalizingNewlines(
            "InvoiceNo,Quantity,LineNo\nA,1,1\nA,20,2\nA,30,3\nA,40,4\nC,5,1\n");
  }

  private Result numbered(String content) {
    return tool.run(
        "apply",
        tool.file("lines.csv", content),
        "--key",
        "InvoiceNo,LineNo",
        "--number-lines",
        "LineNo",
        "--no-maintenance");
  }

  @ParameterizedTest
  @ValueSource(strings = {"op,InvoiceNo\nD,A\n", "InvoiceNo,Quantity\nA,30\n"})
  void aCorrectionIsNotNumberedIntoALineThatIsGone(String correction) {
    numbered(LINES).exits(0);
    tool.run("apply", tool.file("c.csv", "op,InvoiceNo,LineNo\nD,A,1\n")).exits(0);

    assertThat(numbered(correction).exits(2).err()).contains("Add the column LineNo");
  }

  @Test
  void aSourcesColumnsMayStartLikeTidemarksOwn() {
    String rows = "_cdc_id,_cdc_stream,_CDC\n1,a,x\n2,b,y\n";
    tool.on(topic, "publish", tool.file("a.csv", rows), "--key", "_cdc_id").exits(0);
    tool.once(topic).exits(0);
    assertThat(tool.run("show", "--format", "csv").out()).isEqualToNormalizingNewlines(rows);
    VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "equal");

    tool.run("apply", tool.file("b.csv", "_cdc_id,_cdc_stream\n2,c\n")).exits(0);
    assertThat(tool.on(topic, "verify").exits(3).count("different")).isOne();
  }

  @Test
  void aSecondInsertOfAChosenKeyIsToldUnlessItsDeleteWasOnlyLate() throws Exception {
    String row = "{\"InvoiceNo\":\"a\",\"Quantity\":%d}";
    String single = TestKafka.create("keyless." + topic, 1, Map.of());
    Function<Integer, Message> insert =
        lsn -> new Message(null, Events.event("c", "a", "null", row.formatted(lsn), lsn).value());
    TestKafka.send(
        single,
        insert.apply(1),
        insert.apply(3),
        new Message(null, delete("a", 2).value()),
        insert.apply(3));
    tool.once(single).exits(0);

    TestKafka.send(single, insert.apply(4));
    Result stopped = tool.once(single);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 3L));
    Remedy.follow(stopped, "not unique");
    tool.once(single).exits(3);
    assertThat(tool.rows(REJECTS)).singleElement().asString().contains("not unique");
  }

  @Test
  void aPlaceholderMayBeGivenInHex() {
    String row = "{\"InvoiceNo\":\"a\",\"Text\":\"%s\",\"Bytes\":\"%s\",\"List\":%s}";
    TestKafka.send(
        topic,
        Events.event("c", "a", "null", row.formatted("kept", "AQI=", "[7]"), 1),
        Events.event("u", "a", "null", row.formatted("~~", "fn4=", "[126,126]"), 2));

    assertThat(tool.once(topic, "--unavailable-value", "hex:7").exits(2).err())
        .contains("pairs of hex digits");
    tool.once(topic, "--unavailable-value", "hex:7e7e").exits(0);

    assertThat(tool.rows())
        .extracting(JsonNode::toString)
        .containsExactly(row.formatted("kept", "AQI=", "[7]"));
  }

  @Test
  void longNamesAndPartitionValuesAreWrittenAndCompacted() {
    String name = "潮".repeat(60);
    for (int quantity = 1; quantity <= 2; quantity++) {
      tool.run(
              "apply",
              tool.file("a.csv", "InvoiceNo,Quantity\n" + name + "," + quantity + "\n"),
              "--partition-by",
              "InvoiceNo")
          .exits(0);
      assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of(name, (long) quantity));
    }
  }
}

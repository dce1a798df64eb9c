package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.shaded.org.apache.avro.SchemaBuilder;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericData;
import org.apache.iceberg.shaded.org.apache.parquet.avro.AvroParquetWriter;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables that another engine made, or changed behind the job's back. */
class OtherEnginesIT {
  private static final String TABLE = TableSpec.DEFAULT_NAME;

  @TempDir Path home;
  private final String topic =
      TestKafka.create("engines" + UUID.randomUUID() + ".online_retail", 1, Map.of());
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @Test
  void compactFollowsTheSettingsFile() {
    mirror(upsert("a", 1, 1), delete("x", 2));
    mirror(upsert("a", 2, 3), delete("y", 4));
    for (String table : List.of(TABLE, Companions.deleted(TABLE))) {
      tool.withTable(
          table,
          found -> {
            found.updateProperties().set("history.expire.max-snapshot-age-ms", "0").commit();
            return found;
          });
    }
    String settings = tool.file("a.yaml", "table-properties: {gc.enabled: false}");

    assertThat(
            tool.run("compact", "--config", settings, "--json").exits(0).count("snapshots_expired"))
        .isZero();
  }

  @Test
  void importedFilesAreReadByNameAndByPartition() throws IOException {
    Schema schema =
        new Schema(
            NestedField.optional(1, "InvoiceNo", Types.StringType.get()),
            NestedField.optional(2, "Year", Types.IntegerType.get()),
            NestedField.optional(3, "Country", Types.StringType.get()),
            NestedField.optional(4, "City", Types.StringType.get()));
    var stored =
        SchemaBuilder.record("row")
            .fields()
            .optionalString("City")
            .optionalString("InvoiceNo")
            .optionalString("Country")
            .endRecord();
    Path file = home.resolve("imported.parquet");
    try (var writer =
        AvroParquetWriter.<GenericData.Record>builder(
                new org.apache.hadoop.fs.Path(file.toString()))
            .withSchema(stored)
            .build()) {
      for (String invoice : List.of("a", "b")) {
        GenericData.Record row = new GenericData.Record(stored);
        row.put("City", "Lima");
        row.put("InvoiceNo", invoice);
        row.put("Country", "Peru");
        writer.write(row);
      }
    }
    try (Lake lake = new Lake(home, Map.of())) {
      Table table =
          lake.create(
              TABLE,
              schema,
              PartitionSpec.builderFor(schema).identity("Year").build(),
              Map.of(
                  "schema.name-mapping.default",
                  NameMappingParser.toJson(MappingUtil.create(schema))));
      table
          .newAppend()
          .appendFile(
              DataFiles.builder(table.spec())
                  .withPath(file.toString())
                  .withPartitionPath("Year=2024")
                  .withFileSizeInBytes(Files.size(file))
                  .withRecordCount(2)
                  .build())
          .commit();
    }

    tool.run(
            "apply",
            tool.file("a.csv", "InvoiceNo,Year,City\na,2024,Cusco\n"),
            "--key",
            "InvoiceNo,Year")
        .exits(0);

    assertThat(tool.rows())
        .extracting(JsonNode::toString)
        .containsExactlyInAnyOrder(
            "{\"InvoiceNo\":\"a\",\"Year\":2024,\"Country\":\"Peru\",\"City\":\"Cusco\"}",
            "{\"InvoiceNo\":\"b\",\"Year\":2024,\"Country\":\"Peru\",\"City\":\"Lima\"}");
  }

  @Test
  void aChangeOfThePartitioningStopsEqualityDeletesUntilItIsChangedBack() {
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2));
    try (Running job =
        tool.start(
            topic, "--commit-interval", "100ms", "--no-maintenance", "--deletes", "equality")) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(2));
      tool.change(
          table ->
              table.updateSpec().addField("part", Expressions.bucket("InvoiceNo", 4)).commit());
      TestKafka.send(topic, upsert("a", 2, 3));
      assertThat(job.ended().exits(2).err()).contains("partitioning", "Change it back");
    }
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 1L, "b", 1L));

    tool.change(table -> table.updateSpec().removeField("part").commit());
    tool.once(topic, "--deletes", "equality").exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L, "b", 1L));
  }

  @Test
  void aColumnThatIsReplacedBehindTheJobGetsItsLaterValues() {
    TestKafka.send(topic, upsert("a", 1, 1));
    try (Running job = tool.start(topic, "--commit-interval", "100ms", "--no-maintenance")) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(1));
      tool.change(
          table ->
              table
                  .updateSchema()
                  .deleteColumn("Quantity")
                  .addColumn("Quantity", Types.LongType.get())
                  .commit());
      TestKafka.send(topic, upsert("a", 2, 2));
      Tool.awaitThat(() -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L)));
      job.awaitRunning();
    }
  }

  @Test
  void rowsThatCannotBeReadAgainAreAGap() throws Exception {
    mirror(upsert("a", 1, 1), upsert("b", 1, 2));
    expireBefore(1);
    mirror();
    tool.change(table -> table.newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit());

    assertThat(tool.once(topic).exits(1).err())
        .contains("changed by another writer", "expired", "--accept-gap");
    tool.once(topic, "--accept-gap").exits(0);
    mirror();

    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("b");
    VerifyTopicIT.assertVerdict(tool.on(topic, "verify"), "incomplete");
  }

  @Test
  void aDroppedTableThatCannotBeReadAgainIsAGap() throws Exception {
    mirror(upsert("a", 1, 1), upsert("b", 1, 2));
    expireBefore(1);
    try (Lake lake = new Lake(home, Map.of())) {
      Companions.withCompanions(TABLE)
          .forEach(name -> lake.catalog().dropTable(TableIdentifier.parse(name), true));
    }

    assertThat(tool.once(topic).exits(1).err()).contains("was dropped", "--accept-gap");
    tool.once(topic, "--accept-gap").exits(0);
    assertThat(new Tool(home.resolve("new")).once(topic).exits(1).err()).contains("has expired");
  }

  @Test
  void aRollbackIsNoticedAfterItsSnapshotsHaveExpired() {
    mirror(upsert("a", 1, 1));
    long first = tool.withTable(TABLE, table -> table.currentSnapshot().snapshotId());
    mirror(upsert("a", 2, 2), upsert("b", 1, 3));
    tool.change(table -> table.manageSnapshots().rollbackTo(first).commit());
    compactAndExpire();

    mirror();

    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L, "b", 1L));
    assertThat(tool.once(topic).exits(0).count("events")).isZero();
  }

  @Test
  void aCompactionAndAnExpiryAloneAreNoReasonToReadAgain() throws Exception {
    mirror(upsert("a", 1, 1), upsert("b", 1, 2));
    expireBefore(1);
    for (int day = 0; day < 2; day++) {
      compactAndExpire();
      assertThat(tool.once(topic).exits(0).count("events")).isZero();
    }
  }

  @Test
  void rowsThatAnotherEngineBringsBackStayTruncated() {
    mirror(upsert("a", 1, 1));
    List<DataFile> files = new ArrayList<>();
    tool.change(table -> table.currentSnapshot().addedDataFiles(table.io()).forEach(files::add));
    mirror(Events.event("t", "", "null", "null", 2), upsert("b", 1, 3));
    tool.change(table -> table.newAppend().appendFile(files.get(0)).commit());

    mirror();

    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("b");
  }

  @ParameterizedTest
  @ValueSource(strings = {"avro", "orc"})
  void filesAreParquetWhateverTheDefaultFormat(String format) {
    String settings =
        tool.file("a.yaml", "table-properties: {write.format.default: " + format + "}");
    String row = "{\"InvoiceNo\":\"a\",\"At\":\"1969-12-31T23:59:59.500000Z\",\"Note\":\"%s\"}";
    TestKafka.send(
        topic,
        Events.event("c", "a", "null", row.formatted("long"), 1),
        Events.event("u", "a", "null", row.formatted("__debezium_unavailable_value"), 2));

    tool.once(topic, "--config", settings, "--no-maintenance").exits(0);

    assertThat(tool.rows()).extracting(JsonNode::toString).containsExactly(row.formatted("long"));
  }

  private void mirror(TestKafka.Message... events) {
    TestKafka.send(topic, events);
    tool.once(topic).exits(0);
  }

  private void compactAndExpire() {
    tool.change(
        table -> {
          table.rewriteManifests().clusterBy(file -> 0).commit();
          table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
        });
  }

  private void expireBefore(long offset) throws Exception {
    TestKafka.ADMIN
        .deleteRecords(Map.of(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(offset)))
        .all()
        .get();
  }
}

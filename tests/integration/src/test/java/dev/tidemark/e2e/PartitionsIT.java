package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.Partition;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tables that are partitioned by columns outside their key. */
class PartitionsIT {
  private static final String TABLE = TableSpec.DEFAULT_NAME;

  @TempDir Path home;
  private final String topic = TestKafka.newTopic();
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "Part|string|\"Peru\"|\"a/b c\"",
        "day(Part)|timestamp|\"1969-12-31T23:59:59\"|\"2011-01-01T10:00:00\"",
        "month(Part)|date|\"2010-12-01\"|\"2011-01-01\"",
        "truncate(10,Part)|decimal(9,2)|1.25|-7.5",
        "Part|double|0.0|-0.0",
        "Part|binary|\"AP8=\"|\"AQ==\"",
        "Part|int|1|2"
      })
  @Tag("slow")
  void aRowMovesBetweenPartitionsAndAKeyAloneFindsIt(
      String term, String type, String one, String other) {
    String[] options = {
      "--partition-by", term, "--column-type", "Part=" + type, "--no-maintenance"
    };
    TestKafka.send(
        topic,
        row("a", one, 1),
        row("b", one, 2),
        row("c", "null", 3),
        row("d", other, 4),
        row("e", one, 5));
    tool.once(topic, options).exits(0);
    TestKafka.send(
        topic, row("a", other, 6), row("b", "null", 7), row("c", one, 8), delete("d", 9));
    tool.once(topic, options).exits(0);

    assertThat(Events.quantities(tool.rows()))
        .isEqualTo(Map.of("a", 6L, "b", 7L, "c", 8L, "e", 5L));
    assertThat(partitions()).hasSize(3);
    tool.run("compact").exits(0);
    assertThat(Events.quantities(tool.rows())).hasSize(4);
    assertThat(tool.on(topic, "replay", options).exits(0).count("dataFilesWritten")).isZero();
    tool.withTable(TABLE, Snapshots::checkAll);
  }

  @Test
  void aColumnWithoutATypeIsRefusedUntilItIsDeclared() {
    TestKafka.send(topic, delete("a", 1));
    assertThat(tool.once(topic, "--partition-by", "Invoiceno2").exits(2).err())
        .contains("Did you mean InvoiceNo?", "--column-type");
    TestKafka.send(topic, row("b", "null", 2));
    assertThat(tool.once(topic, "--partition-by", "Part").exits(2).err())
        .contains("no type yet", "--column-type Part=");
    tool.once(
            topic,
            "--partition-by",
            "Part",
            "--partition-by",
            "Later",
            "--column-type",
            "Part=int",
            "--column-type",
            "Later=date")
        .exits(0);
    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("b");
  }

  @Test
  void aPartitionColumnWidensAndANestedOneIsFollowed() {
    Schema schema =
        new Schema(
            NestedField.optional(1, "InvoiceNo", Types.StringType.get()),
            NestedField.optional(2, "Part", Types.IntegerType.get()),
            NestedField.optional(
                3,
                "Address",
                Types.StructType.of(NestedField.optional(4, "City", Types.StringType.get()))));
    try (Lake lake = new Lake(home, Map.of())) {
      lake.create(
          TABLE,
          schema,
          PartitionSpec.builderFor(schema).identity("Part").identity("Address.City").build(),
          Map.of());
    }
    TestKafka.send(topic, row("a", "1,\"Address\":{\"City\":\"Lima\"}", 1), row("b", "1", 2));
    tool.once(topic).exits(0);
    TestKafka.send(
        topic, row("a", "5000000000", 3), row("b", "1,\"Address\":{\"City\":\"Cusco\"}", 4));
    tool.once(topic).exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 3L, "b", 4L));
  }

  @Test
  void thePartitioningChangesUnderARunningJob() {
    TestKafka.send(topic, row("a", "1", 1), row("b", "2", 2), row("c", "2", 3));
    String[] options = {"--partition-by", "Part", "--commit-interval", "100ms", "--no-maintenance"};
    try (Running job = tool.start(topic, options)) {
      Tool.awaitThat(() -> assertThat(tool.rows()).hasSize(3));
      tool.change(
          table ->
              table
                  .updateSpec()
                  .removeField("Part")
                  .addField(Expressions.bucket("Quantity", 4))
                  .commit());
      TestKafka.send(topic, row("a", "2", 4), delete("b", 5));
      Tool.awaitThat(
          () -> assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 4L, "c", 3L)));
      job.stop().exits(0);
    }
    assertThat(partitions()).extracting(Partition::specId).contains(0, 1);
    TestKafka.send(topic, row("c", "1", 6));
    tool.once(topic, "--partition-by", "Part").exits(0);
    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 4L, "c", 6L));
    tool.withTable(TABLE, Snapshots::checkAll);
  }

  private Set<Partition> partitions() {
    return tool.withTable(
        TABLE,
        table ->
            SnapshotFiles.of(table, table.currentSnapshot()).data().stream()
                .map(Partition::of)
                .collect(Collectors.toSet()));
  }

  private static TestKafka.Message row(String invoice, String part, long lsn) {
    return Events.event(
        "u",
        invoice,
        "null",
        "{\"InvoiceNo\":\"%s\",\"Quantity\":%d,\"Part\":%s}".formatted(invoice, lsn, part),
        lsn);
  }

  @Test
  void aColumnOfNullsThatAnotherEnginePartitionsByTakesItsFirstValue() {
    Tool own = new Tool(home);
    String nulls = TestKafka.newTopic();
    TestKafka.send(
        nulls, Events.event("c", "a", "null", "{\"InvoiceNo\":\"a\",\"Country\":null}", 1));
    own.once(nulls).exits(0);
    own.change(table -> table.updateSpec().addField("Country").commit());
    TestKafka.send(
        nulls, Events.event("u", "a", "null", "{\"InvoiceNo\":\"a\",\"Country\":\"Peru\"}", 2));

    own.once(nulls).exits(0);

    assertThat(own.rows()).extracting(row -> row.get("Country").asText()).containsExactly("Peru");
  }
}

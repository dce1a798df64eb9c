package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.Companions;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A table ends up right after another engine has rolled it back, or changed what Tidemark keeps.
 */
class RollbackIT {
  private static final String TABLE = TableSpec.DEFAULT_NAME;

  @TempDir Path home;
  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFilesDeleteThatWasRolledBackKeepsNoRowOut(boolean erasesFirst) {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("a", 1, 1));
    tool.once(topic).exits(0);
    long before = head();
    TestKafka.send(topic, upsert("b", 1, 2), upsert("c", 1, 3), delete("c", 4));
    tool.once(topic).exits(0);
    apply("op,InvoiceNo\nD,a\nD,b\n");

    rollBack(before);
    if (erasesFirst) {
      tool.run("erase", "--where", "InvoiceNo=a").exits(0);
    }
    tool.once(topic).exits(0);

    assertThat(Events.quantities(tool.rows()))
        .containsOnlyKeys(erasesFirst ? List.of("b") : List.of("a", "b"));
  }

  @Test
  void aDeleteFromBeforeTheRollbackStillCounts() {
    String first = "InvoiceNo,Quantity\na,1\nb,1\n";
    String later = "InvoiceNo,Quantity\nc,1\n";
    apply(first);
    apply("op,InvoiceNo\nD,b\n");
    long before = head();
    apply(later);
    apply("op,InvoiceNo\nD,b\nD,c\n");

    rollBack(before);
    apply(first);
    apply(later);

    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 1L, "c", 1L));
  }

  @Test
  void deletedKeysThatAnotherEngineRemovesAreReadAgain() {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2), delete("b", 3));
    tool.once(topic).exits(0);
    tool.withTable(
        Companions.deleted(TABLE),
        deleted -> {
          deleted.newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit();
          return deleted;
        });

    TestKafka.send(topic, upsert("b", 1, 2));
    tool.once(topic).exits(0);

    assertThat(Events.quantities(tool.rows())).containsOnlyKeys("a");
    assertThat(tool.once(topic).exits(0).count("events")).isZero();
  }

  @Test
  void anUpdateByAnotherEngineThatKeepsTheVersionIsTakenBack() {
    String topic = TestKafka.newTopic();
    TestKafka.send(topic, upsert("a", 1, 1), upsert("b", 1, 2), upsert("a", 2, 3));
    tool.once(topic, "--parallelism", "1").exits(0);
    tool.change(
        table -> {
          List<Record> rows = new ArrayList<>();
          IcebergGenerics.read(table).build().forEach(rows::add);
          rows.stream()
              .filter(row -> row.getField("InvoiceNo").equals("a"))
              .forEach(row -> row.setField("Quantity", 99));
          table
              .newOverwrite()
              .overwriteByRowFilter(Expressions.alwaysTrue())
              .addFile(new NewFiles(table).write(table.schema(), table.spec(), null, rows::forEach))
              .commit();
        });

    assertThat(tool.once(topic).exits(0).count("skipped")).isOne();

    assertThat(Events.quantities(tool.rows())).isEqualTo(Map.of("a", 2L, "b", 1L));
  }

  /** Iceberg would drop the deletes of a commit without one, when another engine compacts. */
  @Test
  void equalityDeletesComeWithADataFileAlthoughAColumnIsRequired() {
    tool.create(
        new Schema(
            NestedField.required(1, "InvoiceNo", Types.StringType.get()),
            NestedField.required(2, "Quantity", Types.IntegerType.get())),
        Map.of());
    String topic = TestKafka.newTopic();
    for (TestKafka.Message event : List.of(upsert("a", 1, 1), delete("a", 2))) {
      TestKafka.send(topic, event);
      tool.once(topic, "--deletes", "equality", "--no-maintenance").exits(0);
    }

    assertThat(tool.rows()).isEmpty();
    assertThat(
            tool.<Map<String, String>>withTable(TABLE, table -> table.currentSnapshot().summary()))
        .containsEntry("added-data-files", "1");
  }

  private void apply(String rows) {
    tool.run("apply", tool.file("rows.csv", rows), "--no-maintenance").exits(0);
  }

  private long head() {
    return tool.withTable(TABLE, table -> table.currentSnapshot().snapshotId());
  }

  private void rollBack(long snapshot) {
    tool.change(table -> table.manageSnapshots().rollbackTo(snapshot).commit());
  }
}

package dev.tidemark.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.Companions;
import dev.tidemark.table.Deletes;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.ForeignFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.PartitionKey;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.WriteResult;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class WidenedPartitionTest {
  @ParameterizedTest
  @EnumSource(Deletes.class)
  void filesFromBeforeAPartitionColumnWidenedAreCommitted(Deletes deletes, @TempDir Path home)
      throws IOException {
    Schema schema =
        new Schema(
            List.of(
                Types.NestedField.required(1, "id", Types.IntegerType.get()),
                Types.NestedField.optional(2, Companions.VERSION_COLUMN, Types.BinaryType.get())),
            Set.of(1));
    try (Lake lake = new Lake(home, Map.of())) {
      Table table =
          lake.create(
              "a.b", schema, PartitionSpec.builderFor(schema).identity("id").build(), Map.of());
      Record row = GenericRecord.create(schema).copy("id", 7);
      PartitionKey partition = new PartitionKey(table.spec(), schema);
      partition.partition(row);
      DataWriter<Record> writer = ForeignFiles.data(table, partition);
      try (writer) {
        writer.write(row);
      }
      BatchCommitter committer =
          new BatchCommitter(TableSpec.named("a.b").withDeletes(deletes), table, lake);
      lake.load("a.b").updateSchema().updateColumn("id", Types.LongType.get()).commit();
      TableWrites writes =
          TableWrites.of(
              List.of(WriteResult.builder().addDataFiles(writer.toDataFile()).build()), Set.of());
      committer.commit(1, List.of(List.of(writes)), Map.of(), Map.of(), Map.of(), List.of());
      assertThat(IcebergGenerics.read(lake.load("a.b")).where(Expressions.equal("id", 7L)).build())
          .extracting(read -> read.getField("id"))
          .containsExactly(7L);
    }
  }
}

package dev.tidemark.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.commit.HistoryWrites;
import dev.tidemark.commit.Tables;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.merge.KeepNewest;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.RowCopies;
import dev.tidemark.merge.Truncates;
import dev.tidemark.merge.Write;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A row moves from key 1 over 2 to 3 beside an unchanged large value, and is then truncated. */
class MovedVersionsTest implements KeepNewest.Target {
  private static final TableSpec SPEC = TableSpec.named("silver.items");
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              NestedField.required(1, "id", Types.LongType.get()),
              NestedField.optional(2, "text", Types.StringType.get()),
              NestedField.optional(3, Companions.VERSION_COLUMN, Types.BinaryType.get())),
          Set.of(1));
  private static final List<Change> CHANGES =
      List.of(
          change(Change.UPSERT, 1, 1, "large"),
          change(Change.DELETE, 1, 2, null),
          change(Change.UPSERT, 2, 2, null),
          change(Change.DELETE, 2, 3, null),
          change(Change.UPSERT, 3, 3, null),
          change(Change.TRUNCATE, 0, 4, null));

  /** Each digit is one of the changes, and each space a commit. */
  @ParameterizedTest
  @ValueSource(strings = {"501234", "0 5 4 23 1"})
  void eachVersionHasTheValueAlthoughTheTruncateComesEarly(String arrival, @TempDir Path home) {
    try (Lake lake = new Lake(home, Map.of())) {
      lake.checkWritable();
      Tables.create(lake, SPEC, SCHEMA);
      Tables.applyProperties(
          lake, SPEC.name(), new MirrorEdit().set(Chosen.HISTORY).set(Learned.ONE_TASK).values());
      Table table = lake.load(SPEC.name());
      Table history = requireNonNull(HistoryStart.run(lake, SPEC, table));
      List<String> files = new ArrayList<>();
      Set<String> retracted = new HashSet<>();
      KeyIndex index = new KeyIndex(home, 0);
      try (KeepNewest versions = new KeepNewest(index, new Truncates(), home, this, new Counts());
          HistoryWriter writer =
              new HistoryWriter(
                  () -> table,
                  () -> history,
                  KeyShard.whole(home),
                  index,
                  HistoryWriter.Source.TOPIC)) {
        versions.tell(writer);
        versions.followMoves(home);
        for (String commit : arrival.split(" ", -1)) {
          commit.chars().forEach(digit -> versions.apply(CHANGES.get(digit - '0')));
          versions.releaseMoves(false, versions::apply);
          HistoryWrites writes = writer.take();
          writes.files().forEach(file -> files.add(SnapshotFiles.path(file)));
          retracted.addAll(writes.retracted());
        }
      }

      List<RowVersion> stored = new ArrayList<>();
      new HistoryScan(history, SCHEMA.select("text").columns())
          .forEach(files, key -> true, stored::add);
      assertThat(stored)
          .filteredOn(version -> version.isLive() && !retracted.contains(version.name()))
          .hasSize(3)
          .allSatisfy(
              version ->
                  assertThat(version.row().cells().get(2)).asString(UTF_8).contains("large"));
    }
  }

  private static Change change(int kind, long id, long at, @Nullable String text) {
    ByteWriter key = new ByteWriter();
    Cells.writeWhole(key, id);
    ByteWriter row = new ByteWriter();
    if (kind == Change.UPSERT) {
      row.writeUnsigned(1);
      Cells.writeWhole(row, id);
      row.writeUnsigned(2);
      if (text == null) {
        row.writeByte(Cells.UNCHANGED);
      } else {
        Cells.writeBlock(row, text.getBytes(UTF_8));
      }
    }
    return new Change(
        kind,
        kind != Change.UPSERT ? 0 : Change.CREATES | (text == null ? Change.HAS_UNCHANGED : 0),
        key.view(),
        new Version(Version.STREAMED, at, at, 0, at, at, 0, 7 + (int) id, at, at, kind),
        row.view(),
        Change.NOTHING);
  }

  @Override
  public void write(List<Write> writes) {}

  @Override
  public Consumer<RowCopies> rowReader() {
    return copies -> {};
  }
}

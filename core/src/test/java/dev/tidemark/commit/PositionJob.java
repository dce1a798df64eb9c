package dev.tidemark.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.index.KeyState;
import dev.tidemark.merge.IndexLoader;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.merge.LoadedIndex;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.mirror.IndexSettings;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.ForeignFiles;
import dev.tidemark.table.scan.SnapshotFiles;
import dev.tidemark.table.scan.SnapshotLayout;
import dev.tidemark.table.scan.UpsertTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.WriteResult;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.SnapshotUtil;
import org.jspecify.annotations.Nullable;

/** Tasks and a committer with position deletes, on a real catalog, moved one step at a time. */
public final class PositionJob implements AutoCloseable {
  public static final String NAME = "silver.items";
  private static final TableSpec SPEC = TableSpec.named(NAME).withKey(List.of("id"));
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Types.NestedField.required(1, "id", Types.LongType.get()),
              Types.NestedField.optional(2, "text", Types.StringType.get()),
              Types.NestedField.optional(3, Companions.VERSION_COLUMN, Types.BinaryType.get())),
          Set.of(1));

  private final Path home;
  private final Lake lake;
  private final LeaseKeeper leases =
      new LeaseKeeper(Lease.of("run", "host", "", "", 0, 1000), false);
  private final List<Task> tasks = new ArrayList<>();
  private final Map<Long, String> rows = new TreeMap<>();
  private final NavigableMap<Long, List<Committable>> reported = new TreeMap<>();
  private final Map<Long, Map<Long, String>> rowsByCheckpoint = new HashMap<>();
  private TableCommitter committer;
  private long checkpoint;

  public PositionJob(Path home, Map<String, String> properties) {
    this.home = home;
    lake = new Lake(home, Map.of());
    lake.checkWritable();
    Tables.create(lake, SPEC, SCHEMA);
    Tables.applyProperties(lake, NAME, properties);
    restart();
  }

  public Table table() {
    return lake.load(NAME);
  }

  /** Forgets all that was not committed. */
  public void restart() {
    stop();
    reported.clear();
    rows.clear();
    Table table = table();
    read(table, table.currentSnapshot())
        .forEach(row -> rows.put((Long) row.get(0), (String) row.get(1)));
    committer = new TableCommitter(lake, SPEC, leases, Map.of(), false);
    IntStream.range(0, 2)
        .mapToObj(
            task ->
                CompletableFuture.supplyAsync(
                    () -> new Task(new KeyShard(task, 2, 2, home)),
                    work -> new Thread(work).start()))
        .toList()
        .forEach(task -> tasks.add(task.join()));
    assertThat(tasks.stream().mapToLong(task -> task.loaded.live()).sum()).isEqualTo(rows.size());
  }

  /** Flushes rows for these ids; a null text deletes them. */
  public void write(LongStream ids, @Nullable String text) {
    List<Long> keys = ids.distinct().boxed().toList();
    keys.forEach(id -> rows.compute(id, (same, old) -> text));
    tasks.forEach(task -> task.write(keys, text));
  }

  /** What the tasks do at a barrier. */
  public void report() {
    report(false);
  }

  public void truncate() {
    write(List.copyOf(rows.keySet()).stream().mapToLong(id -> id), null);
    report(true);
  }

  private void report(boolean truncated) {
    checkpoint++;
    reported.put(checkpoint, tasks.stream().map(task -> task.report(truncated)).toList());
    rowsByCheckpoint.put(checkpoint, new TreeMap<>(rows));
  }

  /** Commits all that has been reported. */
  public void commit() {
    committer.commit(checkpoint, reported.values().stream().flatMap(List::stream).toList());
    reported.clear();
  }

  public void commit(LongStream ids, @Nullable String text) {
    write(ids, text);
    report();
    commit();
  }

  /** What the tasks may do just after a report. */
  public void saveIndexes() {
    tasks.forEach(
        task ->
            new SavedIndex(task.shard, task.loaded, IndexSettings.of(Map.of()))
                .save(table(), null));
  }

  /** How many rows each task read from data files when it last started. */
  public List<Long> rowsRead() {
    return tasks.stream().map(task -> task.loaded.rowsRead()).toList();
  }

  public Set<String> repeatedKeys() {
    return tasks.stream()
        .flatMap(task -> task.loaded.repeatedKeys().stream())
        .collect(Collectors.toSet());
  }

  /** As another engine would, with no regard for the keys that the table has. */
  public void append(LongStream ids, String text) {
    Table table = table();
    table.newAppend().appendFile(file(table, ids.boxed().toList(), text)).commit();
  }

  /**
   * Prepares what Spark's rewrite_data_files commits: all rows in one file, here in another order.
   */
  public RewriteFiles foreignCompaction() {
    Table table = table();
    Snapshot start = table.currentSnapshot();
    List<Record> live = read(table, start);
    live.sort(Comparator.comparing(row -> -(Long) row.get(0)));
    RewriteFiles rewrite =
        table
            .newRewrite()
            .validateFromSnapshot(start.snapshotId())
            .dataSequenceNumber(start.sequenceNumber());
    SnapshotFiles.of(table, start).data().forEach(rewrite::deleteFile);
    return live.isEmpty() ? rewrite : rewrite.addFile(file(table, live));
  }

  /** As another engine would, puts the positions of all data files into one delete file. */
  public void gatherDeletes() throws IOException {
    Table table = table();
    SnapshotLayout before = SnapshotLayout.of(table, table.currentSnapshot());
    DeleteFiles deletes = new DeleteFiles(table, new NewFiles(table));
    PositionDeleteWriter<Record> all = ForeignFiles.positions(table, null);
    try (all) {
      new TreeMap<>(before.data())
          .forEach(
              (path, file) ->
                  deletes.read(file, before.attachedTo(file)).stream()
                      .forEach(position -> all.write(DeleteFiles.row(path, position))));
    }
    RewriteFiles rewrite =
        table.newRewrite().validateFromSnapshot(table.currentSnapshot().snapshotId());
    before.deletes().forEach(rewrite::deleteFile);
    rewrite.addFile(all.toDeleteFile()).commit();
  }

  public void upgradeFormat() {
    Tables.applyProperties(lake, NAME, Map.of(TableProperties.FORMAT_VERSION, "3"));
  }

  /** By Iceberg's own reader. */
  public void assertRowsAreRight() {
    Table table = table();
    assertThat(
            UpsertTable.toMap(
                CloseableIterable.withNoopClose(read(table, table.currentSnapshot()))))
        .isEqualTo(rows);
  }

  public void assertEverySnapshotIsRight() {
    Table table = table();
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      Snapshot write = snapshot;
      while (FencingToken.isMaintenance(write)) {
        write = table.snapshot(write.parentId());
      }
      assertThat(UpsertTable.toMap(CloseableIterable.withNoopClose(read(table, snapshot))))
          .isEqualTo(
              rowsByCheckpoint.get(
                  FencingToken.checkpointOf(write.summary().get(FencingToken.KEY), "")));
      assertThat(SnapshotLayout.of(table, snapshot).loose()).isEmpty();
    }
  }

  private static List<Record> read(Table table, @Nullable Snapshot snapshot) {
    List<Record> all = new ArrayList<>();
    if (snapshot != null) {
      try (CloseableIterable<Record> records =
          IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId()).build()) {
        records.forEach(
            row ->
                all.add(
                    GenericRecord.create(SCHEMA)
                        .copy("id", row.getField("id"), "text", row.getField("text"))));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return all;
  }

  private static DataFile file(Table table, List<Long> ids, String text) {
    return file(
        table,
        ids.stream().map(id -> GenericRecord.create(SCHEMA).copy("id", id, "text", text)).toList());
  }

  private static DataFile file(Table table, List<Record> records) {
    return new NewFiles(table).write(table.schema(), table.spec(), null, records::forEach);
  }

  private final class Task {
    private final KeyShard shard;
    private final LoadedIndex loaded;
    private final List<WriteResult> batches = new ArrayList<>();
    private final Set<String> tokens = new HashSet<>();

    Task(KeyShard shard) {
      this.shard = shard;
      this.loaded = IndexLoader.load(shard, table(), null);
    }

    void write(List<Long> ids, @Nullable String text) {
      Table table = table();
      tokens.add(loaded.rows().catchUp(table));
      List<Long> own =
          ids.stream().filter(id -> KeyShard.shard(key(id), 2) == shard.task()).toList();
      for (long id : own) {
        KeyState state = loaded.index().find(key(id));
        state.store(Version.UNKNOWN, text != null, false);
        loaded.rows().replace(state.entry(), text != null);
      }
      if (text != null && !own.isEmpty()) {
        DataFile file = file(table, own, text);
        loaded.rows().closed(List.of(file));
        batches.add(WriteResult.builder().addDataFiles(file).build());
      }
    }

    private static ByteReader key(long id) {
      ByteWriter key = new ByteWriter();
      Cells.writeWhole(key, id);
      return key.view();
    }

    Committable report(boolean truncated) {
      TableWrites writes =
          new TableWrites(
              List.copyOf(batches), loaded.rows().take(checkpoint), Set.copyOf(tokens), truncated);
      batches.clear();
      tokens.clear();
      return new Committable(
          "topic",
          shard.task(),
          Map.of(NAME, writes),
          null,
          null,
          new Counts(),
          -1,
          0,
          false,
          Map.of(),
          HistoryWrites.NONE,
          null,
          null);
    }
  }

  private void stop() {
    tasks.forEach(task -> task.loaded.index().close());
    tasks.clear();
  }

  @Override
  public void close() {
    stop();
    leases.close();
    lake.close();
  }
}

package dev.tidemark.merge;

import static dev.tidemark.load.SampleLoads.key;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.table.Companions;
import dev.tidemark.table.NewFiles;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.relocated.com.google.common.collect.Sets;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A row is an id and a number, which is null in place of zero. */
class ReconciliationTest implements KeepNewest.Target {
  private static final int KEYS = 400;
  private static final int CHUNKS = 8;
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Types.NestedField.required(1, "id", Types.LongType.get()),
              Types.NestedField.optional(2, "number", Types.LongType.get()),
              Types.NestedField.optional(3, Companions.VERSION_COLUMN, Types.BinaryType.get())),
          Set.of(1));

  private record Row(long id, long number) {}

  @TempDir Path folder;
  private Random random = new Random(0);
  private final Counts counts = new Counts();
  private final List<Record> stored = new ArrayList<>();
  private final List<Row> mirror = new ArrayList<>();
  private final Set<Long> written = new HashSet<>();
  private final List<Anomaly> anomalies = new ArrayList<>();
  private final Map<Long, Row> source = new TreeMap<>();
  private KeepNewest versions;
  private Reconciliation reconciliation;
  private int events;

  @AfterEach
  void close() {
    reconciliation.close();
    versions.close();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void theTableBecomesTheSourceAndOnlyWhatDiffersIsWritten(long seed) {
    random = new Random(seed);
    Set<Long> toWrite = storeRandomRows();
    Set<Row> before = Set.copyOf(mirror);
    open();
    for (int i = 0; i < KEYS / 8; i++) {
      toWrite.add(logChange());
    }
    for (int i = 0; i < KEYS / 2; i++) {
      changeUnseen(random.nextLong(KEYS));
    }

    reconciliation.beginLog();
    List<Row> read = readChunksBesideTheLog(toWrite);
    merge(read, 0);

    assertThat(mirror).containsExactlyInAnyOrderElementsOf(source.values());
    Sets.symmetricDifference(before, Set.copyOf(mirror)).forEach(row -> toWrite.add(row.id()));
    assertThat(written).isEqualTo(toWrite);
    assertThat(counts.get(Counts.Kind.UNCHANGED))
        .isPositive()
        .isEqualTo(Sets.difference(source.keySet(), written).size());
    assertThat(anomalies).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"1, 2", "2, 1", "1, 1"})
  void aKeyThatTheSourceHasTwiceIsNoticedWhicheverRowIsStored(long first, long second) {
    store(new Row(7, 1), version(Version.STREAMED));
    open();
    reconciliation.beginLog();

    merge(List.of(new Row(7, first), new Row(7, second)), Change.MAY_REPEAT_KEY);

    assertThat(anomalies).containsExactly(Anomaly.REPEATED_KEY);
  }

  /** Returns the keys for which another engine has written a row, or a second one. */
  private Set<Long> storeRandomRows() {
    Set<Long> foreign = new HashSet<>();
    for (long id = 0; id < KEYS; id++) {
      Row row = changeUnseen(id);
      int fate = random.nextInt(10);
      if (row != null) {
        store(row, fate == 0 ? null : version(Version.STREAMED));
        if (fate == 1) {
          store(new Row(id, random.nextLong(3)), null);
        }
        if (fate <= 1) {
          foreign.add(id);
        }
      }
    }
    return foreign;
  }

  /** A change moves its row to any chunk, so that it can be read twice or not at all. */
  private List<Row> readChunksBesideTheLog(Set<Long> changed) {
    int[] chunkOf = random.ints(KEYS, 0, CHUNKS).toArray();
    List<Row> read = new ArrayList<>();
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
      for (Row row : source.values()) {
        if (chunkOf[(int) row.id()] == chunk) {
          read.add(row);
        }
      }
      for (int left = random.nextInt(KEYS / CHUNKS); left > 0; left--) {
        long id = logChange();
        changed.add(id);
        chunkOf[(int) id] = random.nextInt(CHUNKS);
      }
    }
    return read;
  }

  private @Nullable Row changeUnseen(long id) {
    return source.compute(
        id, (same, old) -> random.nextInt(4) == 0 ? null : new Row(id, random.nextLong(3)));
  }

  private long logChange() {
    long id = random.nextLong(KEYS);
    Row row = changeUnseen(id);
    Version version = version(Version.STREAMED);
    versions.apply(
        row != null
            ? upsert(row, version, 0)
            : new Change(Change.DELETE, 0, key(id), version, Change.NOTHING, Change.NOTHING));
    return id;
  }

  /** Positions repeat and go back, as after a restore. */
  private Version version(int origin) {
    long position = origin == Version.SNAPSHOT ? 2 : random.nextLong(1, 4);
    events++;
    return new Version(origin, position, position, 0, 1, events, events, 0, events, 1, events);
  }

  /** Unlike in a stored row, the number comes first, and is left out if it is null. */
  private static Change upsert(Row row, Version version, int flags) {
    ByteWriter cells = new ByteWriter();
    if (row.number() != 0) {
      cells.writeUnsigned(2);
      Cells.writeWhole(cells, row.number());
    }
    cells.writeUnsigned(1);
    Cells.writeWhole(cells, row.id());
    return new Change(Change.UPSERT, flags, key(row.id()), version, cells.view(), Change.NOTHING);
  }

  private void store(Row row, @Nullable Version version) {
    Record record = GenericRecord.create(SCHEMA);
    record.set(0, row.id());
    record.set(1, row.number() == 0 ? null : row.number());
    record.set(2, version == null ? null : ByteBuffer.wrap(version.toBytes()));
    stored.add(record);
    mirror.add(row);
  }

  private void open() {
    Table table = new HadoopTables(new Configuration()).create(SCHEMA, folder.toString());
    DataFile file = new NewFiles(table).write(SCHEMA, table.spec(), null, stored::forEach);
    table.newAppend().appendFile(file).commit();
    KeyShard shard = KeyShard.whole(folder);
    LoadedIndex loaded = IndexLoader.load(shard, table, null);
    versions = new KeepNewest(loaded.index(), new Truncates(), folder, this, counts);
    reconciliation = new Reconciliation(versions, loaded, this, folder, counts);
    reconciliation.compareWith(table, shard);
  }

  private void merge(List<Row> read, int flags) {
    reconciliation.beginRows();
    for (Row row : read) {
      Change change = upsert(row, version(Version.SNAPSHOT), flags);
      if (reconciliation.admits(change)) {
        versions.apply(change);
      }
    }
    reconciliation.end(version(Version.SNAPSHOT));
    versions.endCommit();
  }

  @Override
  public void write(List<Write> writes) {
    for (Write write : writes) {
      long id = whole(write.key().remaining());
      written.add(id);
      mirror.removeIf(row -> write.replaces() && row.id() == id);
      if (write.row() != null) {
        mirror.add(new Row(id, whole(Cells.split(write.row()).get(2))));
      }
    }
  }

  private static long whole(byte @Nullable [] cell) {
    return cell == null ? 0 : new ByteReader(cell, 1, cell.length).readSigned();
  }

  @Override
  public Consumer<RowCopies> rowReader() {
    throw new AssertionError("Every change has a whole row");
  }

  @Override
  public void anomaly(ByteReader reject, Anomaly anomaly) {
    anomalies.add(anomaly);
  }
}

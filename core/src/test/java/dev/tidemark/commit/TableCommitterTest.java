package dev.tidemark.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.table.Companions;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.ForeignFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.WriteResult;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commit protocol on a real catalog, with no job around it. */
class TableCommitterTest {
  private static final String NAME = "silver.items";
  private static final TableSpec SPEC = TableSpec.named(NAME).withKey(List.of("id"));
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Types.NestedField.required(1, "id", Types.LongType.get()),
              Types.NestedField.optional(2, Companions.VERSION_COLUMN, Types.BinaryType.get())),
          Set.of(1));

  @TempDir Path home;
  private Lake lake;
  private long checkpoint;

  @BeforeEach
  void createTable() {
    lake = new Lake(home, Map.of());
    lake.checkWritable();
    Tables.create(lake, SPEC, SCHEMA);
  }

  @AfterEach
  void closeCatalog() {
    lake.close();
  }

  @Test
  void rowsAndOffsetsLandInOneSnapshotAndARollbackTakesBackBoth() throws IOException {
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1), rows(1, 12, 2)));
      committer.commit(++checkpoint, List.of(rows(0, 20, 3)));
    }
    Table table = lake.load(NAME);
    assertThat(table.snapshots()).hasSize(2);
    assertThat(ids()).containsExactly(1L, 2L, 3L);
    assertThat(offset()).isEqualTo(20);

    table.manageSnapshots().rollbackTo(table.currentSnapshot().parentId()).commit();

    assertThat(ids()).containsExactly(1L, 2L);
    assertThat(offset()).isEqualTo(12);
  }

  @Test
  void recordsThatChangeNoRowMoveTheOffsetsWithoutASnapshot() throws IOException {
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1)));
      committer.commit(++checkpoint, List.of(rows(0, 15)));
    }
    assertThat(lake.load(NAME).snapshots()).hasSize(1);
    assertThat(offset()).isEqualTo(15);
  }

  @Test
  void offsetsStayBehindWhileAnyTaskHoldsAChangeBack() throws IOException {
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1)));
      committer.commit(++checkpoint, List.of(committable(1, "id", 20, true), rows(0, 20, 2)));
      assertThat(offset()).isEqualTo(10);
      committer.commit(++checkpoint, List.of());
      assertThat(offset()).isEqualTo(10);
      committer.commit(++checkpoint, List.of(committable(1, "id", 20, true), rows(1, 20, 3)));
      assertThat(offset()).isEqualTo(20);
    }
  }

  @ParameterizedTest
  @CsvSource({"true, id, 10", "false, id, 4", "true, recreated, 4"})
  void onlyAReplayOfTheSameTopicKeepsOffsetsFromGoingBack(
      boolean replay, String topicId, long expected) throws IOException {
    try (Writer committer = committer("first", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1)));
    }
    try (Writer committer = committer("second", replay)) {
      committer.commit(++checkpoint, List.of(committable(0, topicId, 4, false)));
    }
    assertThat(offset()).isEqualTo(expected);
  }

  @Test
  void workThatWasBasedOnOlderRowsIsFencedOff() throws IOException {
    Committable stale = rows(0, 30, 9);
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1)));
    }
    try (Writer committer = committer("run", false)) {
      assertThatThrownBy(() -> committer.commit(++checkpoint, List.of(stale)))
          .hasMessageContaining("another writer");
    }
    assertThat(ids()).containsExactly(1L);
    assertThat(offset()).isEqualTo(10);
  }

  @Test
  void anotherEnginesWriteStopsTheCommitterAndRewindsTheNextOne() throws IOException {
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1)));
      lake.load(NAME).newAppend().appendFile(file(7)).commit();
      assertThatThrownBy(() -> committer.commit(++checkpoint, List.of()))
          .hasMessageContaining("another writer");
    }
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of());
    }
    assertThat(offset()).isEqualTo(Ledger.FROM_START);
  }

  @Test
  void countsSurviveARestartButNotANewRun() throws IOException {
    try (Writer committer = committer("run", false)) {
      committer.commit(++checkpoint, List.of(rows(0, 10, 1, 2)));
    }
    try (Writer restarted = committer("run", false)) {
      assertThat(restarted.total().get(Kind.INSERTED)).isEqualTo(2);
    }
    try (Writer next = committer("next", false)) {
      assertThat(next.total().get(Kind.INSERTED)).isZero();
    }
  }

  @Test
  void theLeaseRefusesASecondWriterUntilItIsGivenBack() throws IOException {
    try (Writer first = committer("first", false)) {
      assertThatThrownBy(() -> committer("second", false))
          .hasMessageContaining("already has a writer");
      first.commit(++checkpoint, List.of(rows(0, 10, 1)));
    }
    assertThat(Lease.read(lake.load(NAME))).isEmpty();
    assertThat(ids()).containsExactly(1L);
  }

  /** A committer that has a lease of its own. */
  private record Writer(TableCommitter committer, LeaseKeeper leases) implements AutoCloseable {
    void commit(long checkpoint, List<Committable> committables) {
      committer.commit(checkpoint, committables);
    }

    Counts total() {
      return committer.total();
    }

    @Override
    public void close() {
      leases.close();
    }
  }

  private Writer committer(String runId, boolean replay) {
    LeaseKeeper leases = new LeaseKeeper(Lease.of(runId, "host", "", "", 0, 1000), false);
    try {
      return new Writer(new TableCommitter(lake, SPEC, leases, Map.of(), replay), leases);
    } catch (RuntimeException e) {
      leases.close();
      throw e;
    }
  }

  private Committable rows(int task, long nextOffset, long... ids) throws IOException {
    return committable(task, "id", nextOffset, false, ids);
  }

  /** The work of a task that has read the table as it is now. */
  private Committable committable(
      int task, String topicId, long nextOffset, boolean waiting, long... ids) throws IOException {
    String token = FencingToken.of(lake.load(NAME));
    Counts counts = new Counts();
    counts.add(Kind.INSERTED, ids.length);
    return new Committable(
        "topic",
        task,
        Map.of(
            NAME,
            TableWrites.of(
                ids.length == 0
                    ? List.of()
                    : List.of(WriteResult.builder().addDataFiles(file(ids)).build()),
                Set.of(token))),
        new Progress(
            new TopicPosition(topicId, Map.of(0, nextOffset), Map.of(), false, true, List.of()),
            Set.of(token),
            new Counts()),
        null,
        counts,
        -1,
        0,
        waiting,
        Map.of(),
        HistoryWrites.NONE,
        null,
        null);
  }

  private DataFile file(long... ids) throws IOException {
    Table table = lake.load(NAME);
    DataWriter<Record> writer = ForeignFiles.data(table, null);
    try (writer) {
      for (long id : ids) {
        writer.write(GenericRecord.create(table.schema()).copy("id", id));
      }
    }
    return writer.toDataFile();
  }

  private Set<Object> ids() throws IOException {
    Set<Object> ids = new TreeSet<>();
    try (CloseableIterable<Record> rows = IcebergGenerics.read(lake.load(NAME)).build()) {
      rows.forEach(row -> assertThat(ids.add(row.getField("id"))).isTrue());
    }
    return ids;
  }

  private long offset() {
    return Ledger.of(lake.load(NAME)).topics().get("topic").offsets().get(0);
  }
}

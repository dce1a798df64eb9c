package dev.tidemark.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Hash;
import dev.tidemark.index.KeyIndex;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** Transactions under a deferrable key, against a multiset of rows. */
class KeyShiftsTest {
  private static final Path SCRATCH = Path.of("target");
  private static final int KEYS = 3;
  private static final int VALUES = 4;
  private static final int NONE = -1;
  private static final int DIRECT = 0;
  private static final int TOPIC = 7;

  private record Row(int key, int value) {}

  /** An insert has no value before, and a delete none after. */
  private record Event(int key, int before, int after, int transaction, int position) {}

  /** The source's log, and its rows after each transaction by the length of the log. */
  private static final class Source {
    final List<Event> log = new ArrayList<>();
    final TreeMap<Integer, Map<Integer, Integer>> states = new TreeMap<>();
    private final List<Row> rows = new ArrayList<>();
    private int position;

    Source(Random random, boolean copies) {
      for (int transaction = 1; transaction < 7; transaction++) {
        for (int steps = 1 + random.nextInt(7); steps > 0; steps--) {
          Row other = new Row(random.nextInt(KEYS), random.nextInt(VALUES));
          Row row = rows.isEmpty() ? null : rows.get(random.nextInt(rows.size()));
          int luck = random.nextInt(8);
          change(transaction, luck < 2 ? null : row, luck == 2 && row != null ? null : other);
          if (luck == 0 && copies) {
            position--;
            change(transaction, null, new Row(other.key(), other.value() + VALUES));
          }
        }
        Collections.shuffle(rows, random);
        Map<Integer, Integer> state = new TreeMap<>();
        for (Row row : List.copyOf(rows)) {
          if (state.putIfAbsent(row.key(), row.value()) != null) {
            change(transaction, row, null);
          }
        }
        states.put(log.size(), state);
      }
    }

    private void change(int transaction, @Nullable Row from, @Nullable Row to) {
      position++;
      boolean stays = from != null && to != null && from.key() == to.key();
      if (from != null) {
        rows.remove(from);
        int after = to != null && stays ? to.value() : NONE;
        log.add(new Event(from.key(), from.value(), after, transaction, position));
      }
      if (to != null) {
        rows.add(to);
        if (!stays) {
          log.add(new Event(to.key(), NONE, to.value(), transaction, position));
        }
      }
    }

    Map<Integer, Integer> last() {
      return states.lastEntry().getValue();
    }
  }

  /** A table whose files keep the deleted rows, and an index that a crash takes away. */
  private static final class Job implements KeepNewest.Target, VersionListener, AutoCloseable {
    final List<Write> files = new ArrayList<>();
    final List<Anomaly> anomalies = new ArrayList<>();
    final Map<Integer, Integer> history = new HashMap<>();
    int committed;
    int reads;
    boolean expired;
    KeepNewest versions = load();

    KeepNewest load() {
      KeyIndex index = new KeyIndex(SCRATCH, 0);
      for (Write write : files) {
        index
            .find(write.key())
            .store(Version.read(write.stamp().copy()), write.row() != null, false);
      }
      KeepNewest loaded = new KeepNewest(index, new Truncates(), SCRATCH, this, new Counts());
      loaded.tell(this);
      return loaded;
    }

    Job apply(Change... changes) {
      List.of(changes).forEach(versions::apply);
      return this;
    }

    Job commit() {
      versions.resume(Duration.ofMinutes(1), versions::apply);
      versions.endCommit();
      committed = files.size();
      return this;
    }

    Job crash() {
      versions.close();
      files.subList(committed, files.size()).clear();
      versions = load();
      history.clear();
      history.putAll(rows());
      return this;
    }

    Map<Integer, Integer> rows() {
      Map<Integer, Integer> rows = new TreeMap<>();
      for (Write write : files) {
        ByteReader row = write.row();
        rows.compute(
            write.key().copy().readByte(), (key, old) -> row == null ? null : valueOf(row));
      }
      return rows;
    }

    @Override
    public void write(List<Write> writes) {
      files.addAll(writes);
    }

    @Override
    public Consumer<RowCopies> rowReader() {
      reads++;
      List<Write> written = List.copyOf(files);
      return into -> read(written, into::put);
    }

    @Override
    public void readReplacedRows(long sinceMicros, KeyShard.RowSink into) {
      reads++;
      read(expired ? List.of() : files, into);
    }

    private static void read(List<Write> writes, KeyShard.RowSink into) {
      for (Write write : writes) {
        if (write.row() != null) {
          into.accept(write.key(), write.stamp().remaining(), write.row());
        }
      }
    }

    @Override
    public void anomaly(ByteReader reject, Anomaly anomaly) {
      anomalies.add(anomaly);
    }

    @Override
    public void applied(Change change, Version stored, boolean live, @Nullable StoredRow row) {
      history.compute(
          change.key().copy().readByte(),
          (key, old) -> change.kind() == Change.UPSERT ? valueOf(change.row()) : null);
    }

    @Override
    public void close() {
      versions.close();
    }
  }

  @Property(seed = "21", tries = 300)
  void readDirectlyEveryCommitIsAStateOfTheSource(@ForAll long seed) {
    Random random = new Random(seed);
    Source source = new Source(random, true);
    int flags = random.nextBoolean() ? Change.MAY_REPEAT_KEY : 0;
    try (Job job = new Job()) {
      for (int at = 0; at < source.log.size(); at++) {
        job.apply(change(source.log.get(at), DIRECT, at).withFlag(flags));
        Map<Integer, Integer> state = source.states.get(at + 1);
        if (state != null && (random.nextBoolean() || at + 1 == source.log.size())) {
          assertThat(job.commit().rows()).isEqualTo(state).isEqualTo(job.history);
          if (random.nextBoolean()) {
            job.crash();
          }
        }
      }
      assertThat(job.anomalies).isEmpty();
    }
  }

  @Property(seed = "22", tries = 500)
  void throughATopicRepeatsCutsAndKillsMakeNoDifference(@ForAll long seed) {
    Random random = new Random(seed);
    Source source = new Source(random, true);
    List<Change> topic = new ArrayList<>();
    for (int at = 0; at < source.log.size(); at++) {
      topic.add(change(source.log.get(at), TOPIC, topic.size()));
      if (random.nextInt(8) == 0) {
        for (Event again : source.log.subList(Math.max(0, at - random.nextInt(6)), at + 1)) {
          topic.add(change(again, TOPIC, topic.size()));
        }
      }
    }
    try (Job job = new Job()) {
      read(job, topic, random);
      assertThat(job.rows()).isEqualTo(source.last()).isEqualTo(job.history);

      int written = job.files.size();
      if (random.nextBoolean()) {
        job.crash();
      }
      read(job, topic, random);
      assertThat(job.files).hasSize(written);
      assertThat(job.anomalies).isEmpty();
    }
  }

  @Property(seed = "23", tries = 500)
  void whatCannotBeSettledIsTold(@ForAll long seed) {
    Random random = new Random(seed);
    Source source = new Source(random, false);
    int luck = random.nextInt(3);
    Predicate<Event> lacksOldRow = event -> luck == 0 || (luck == 1 && event.after() != NONE);
    List<Change> topic = new ArrayList<>();
    for (Event event : source.log) {
      Change change = change(event, TOPIC, topic.size());
      topic.add(lacksOldRow.test(event) ? withoutOldRow(change) : change);
    }
    try (Job job = new Job()) {
      job.expired = luck == 2;
      read(job, topic, random);
      if (job.anomalies.isEmpty()) {
        assertThat(job.rows()).isEqualTo(source.last());
      }
    }
  }

  private static void read(Job job, List<Change> topic, Random random) {
    int committed = 0;
    for (int offset = 0; offset < topic.size(); offset++) {
      job.apply(topic.get(offset));
      if (random.nextInt(4) == 0) {
        job.commit();
        committed = offset + 1;
      }
      if (random.nextInt(12) == 0) {
        job.crash();
        offset = (random.nextInt(8) == 0 ? 0 : committed) - 1;
      }
    }
    job.commit();
  }

  @Test
  void anInsertThatMeetsALiveRowReadsNoRowWhileItsDeleteIsOnlyLate() {
    try (Job job = new Job()) {
      job.apply(event(NONE, 1, 1, 1)).commit();
      job.apply(event(NONE, 2, 3, 3), withoutOldRow(event(2, 3, 3, 4)));
      job.apply(withoutOldRow(event(3, NONE, 3, 5)), withoutOldRow(event(1, NONE, 2, 2)));

      assertThat(job.commit().rows()).isEmpty();
      assertThat(job.reads).isZero();
      assertThat(job.anomalies).isEmpty();
    }
  }

  @Test
  void inMySqlsLogAnInsertReplacesTheRowThatItMeets() {
    try (Job job = new Job()) {
      job.apply(event(NONE, 1, 1, 1)).commit();
      job.apply(fromBinlog(NONE, 2, 2), fromBinlog(2, NONE, 3));

      assertThat(job.commit().rows()).isEmpty();
      assertThat(job.reads).isZero();
      assertThat(job.anomalies).isEmpty();
    }
  }

  /** Of no known transaction, and in the same second as the others. */
  private static Change fromBinlog(int before, int after, int position) {
    Change change = change(new Event(0, before, after, 2, position), DIRECT, position);
    return new Change(
        change.kind(),
        change.flags() & ~Change.SHOWS_ROW,
        change.key(),
        change.version(),
        change.row(),
        change.reject(),
        0,
        change.before());
  }

  @Test
  void aRestoredRowGoesIfItsDeleteComesInALaterRun() {
    try (Job job = new Job()) {
      job.apply(event(NONE, 1, 1, 1), event(NONE, 2, 3, 3), event(2, NONE, 3, 4));
      assertThat(job.commit().rows()).containsValue(1);

      assertThat(job.crash().apply(event(1, NONE, 2, 2)).commit().rows()).isEmpty();
    }
  }

  @Test
  void theTombstoneOfTheOtherRowsDeleteRemovesNothing() {
    try (Job job = new Job()) {
      job.apply(event(NONE, 1, 1, 1), event(NONE, 2, 2, 2), event(1, NONE, 2, 3)).commit().crash();
      Version arrival = new Version(Version.STREAMED, 0, 0, 0, 0, 0, 0, TOPIC, 4, 9, 2);
      job.apply(new Change(Change.TOMBSTONE, 0, key(0), arrival, Change.NOTHING, Change.NOTHING));

      assertThat(job.commit().rows()).containsValue(2);
    }
  }

  @Test
  void rowsThatMeetFromTwoPartitionsAreToldOfInEitherOrder() {
    Change insert =
        change(new Event(0, NONE, 2, 2, 2), TOPIC + 1, 2)
            .withFlag(Change.MAY_REPEAT_KEY | Change.MAY_BE_OVERTAKEN);
    Change delete = event(1, NONE, 2, 3);
    try (Job job = new Job()) {
      job.apply(event(NONE, 1, 1, 1), insert, delete).commit();
      assertThat(job.anomalies).containsExactly(Anomaly.REPEATED_KEY);
    }
    try (Job job = new Job()) {
      job.apply(event(NONE, 1, 1, 1), delete, insert).commit();
      assertThat(job.anomalies).containsExactly(Anomaly.OVERTAKEN_INSERT);
    }
  }

  @Test
  void anOvertakenInsertIsNoneOnceItsOwnDeleteFollows() {
    try (Job job = new Job()) {
      job.apply(
          event(NONE, 1, 1, 3),
          change(new Event(0, NONE, 2, 1, 1), TOPIC + 1, 1).withFlag(Change.MAY_BE_OVERTAKEN),
          change(new Event(0, 2, NONE, 1, 2), TOPIC + 1, 2));

      assertThat(job.commit().rows()).containsValue(1);
      assertThat(job.anomalies).isEmpty();
    }
  }

  @Test
  void twoSnapshotsOfAnIdleDatabaseRepeatNoKey() {
    try (Job job = new Job()) {
      job.apply(read(1, 10)).commit();
      job.apply(read(2, 20)).commit();
      assertThat(job.anomalies).isEmpty();

      job.apply(read(3, 30), read(4, 30)).commit();
      assertThat(job.anomalies).containsExactly(Anomaly.REPEATED_KEY);
    }
  }

  /** A row of a snapshot that was taken at that time, and always at the same position. */
  private static Change read(int value, long micros) {
    Change insert = event(NONE, value, 1, 1);
    long emission = micros * 1000 + value;
    Version version =
        new Version(
            Version.SNAPSHOT, 7, 7, 0, micros, emission, value, DIRECT, 0, 0, contentOf(value));
    return new Change(
        Change.UPSERT, Change.MAY_REPEAT_KEY, insert.key(), version, insert.row(), insert.row());
  }

  private static Change event(int before, int after, int transaction, int position) {
    return change(new Event(0, before, after, transaction, position), TOPIC, position);
  }

  private static Change change(Event event, int stream, int offset) {
    boolean deletes = event.after() == NONE;
    Version version =
        new Version(
            Version.STREAMED,
            stream == DIRECT ? 1000L * event.transaction() : event.position(),
            event.position(),
            0,
            event.transaction(),
            offset + 1L,
            stream == DIRECT ? offset + 1 : 0,
            stream,
            offset,
            0,
            deletes ? Change.DELETE : contentOf(event.after()));
    ByteWriter row = new ByteWriter();
    row.writeUnsigned(1);
    Cells.writeWhole(row, event.after());
    return new Change(
        deletes ? Change.DELETE : Change.UPSERT,
        event.before() == NONE ? Change.CREATES : Change.SHOWS_ROW,
        key(event.key()),
        version,
        deletes ? Change.NOTHING : row.view(),
        row.view(),
        event.transaction(),
        event.before() == NONE ? 0 : contentOf(event.before()));
  }

  private static Change withoutOldRow(Change change) {
    return new Change(
        change.kind(),
        change.flags() & ~Change.SHOWS_ROW,
        change.key(),
        change.version(),
        change.row(),
        change.reject(),
        change.transaction());
  }

  private static ByteReader key(int key) {
    return new ByteReader(new byte[] {(byte) key});
  }

  private static int contentOf(int value) {
    return (int) Hash.of("row " + value);
  }

  private static int valueOf(ByteReader row) {
    ByteReader in = row.copy();
    in.readCount();
    in.readByte();
    return (int) in.readSigned();
  }
}

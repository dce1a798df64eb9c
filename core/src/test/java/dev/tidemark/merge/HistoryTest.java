package dev.tidemark.merge;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.index.KeyIndex;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Generated histories through {@link KeepNewest}, against a map that applies them in order. */
class HistoryTest {
  private static final Path SCRATCH = Path.of("target");
  private static final int KEYS = 5;

  /**
   * @param step the change's place in the database's history
   */
  private record Event(int key, boolean delete, int step, int origin, long position, long time) {}

  /** A table whose writes show only at a commit, and an index that a crash takes away. */
  private static final class Job implements KeepNewest.Target {
    final Map<Integer, Write> committed = new TreeMap<>();
    final Map<Integer, Write> written = new TreeMap<>();
    final Counts counts = new Counts();
    KeepNewest versions = load();
    long net;

    KeepNewest load() {
      KeyIndex index = new KeyIndex(SCRATCH, 0);
      committed.forEach(
          (key, write) ->
              index
                  .find(new byte[] {key.byteValue()}, 0, 1)
                  .store(Version.read(write.stamp().copy()), write.row() != null, false));
      return new KeepNewest(index, new Truncates(), SCRATCH, this, counts);
    }

    void commit() {
      versions.endCommit();
      committed.putAll(written);
      written.clear();
      Counts done = counts.drain();
      net += done.get(Counts.Kind.INSERTED) - done.get(Counts.Kind.DELETED);
      assertThat(net).isEqualTo(rows().size());
    }

    void crash() {
      versions.close();
      written.clear();
      counts.drain();
      versions = load();
    }

    Map<Integer, Integer> rows() {
      Map<Integer, Integer> rows = new TreeMap<>();
      committed.forEach(
          (key, write) ->
              Optional.ofNullable(write.row())
                  .ifPresent(row -> rows.put(key, row.copy().readByte())));
      return rows;
    }

    @Override
    public void write(List<Write> writes) {
      writes.forEach(write -> written.put(write.key().copy().readByte(), write));
    }

    @Override
    public Consumer<RowCopies> rowReader() {
      throw new AssertionError("Every change is complete");
    }

    @Override
    public void anomaly(ByteReader reject, Anomaly anomaly) {
      throw new AssertionError("Every change is complete");
    }
  }

  @Property(seed = "11", tries = 1000)
  void anyOrderRepeatOrCrashEndsRightAndNeverGoesBack(@ForAll long seed) {
    Random random = new Random(seed);
    List<Event> history =
        IntStream.range(1, 40)
            .mapToObj(
                step ->
                    new Event(
                        random.nextInt(KEYS),
                        random.nextInt(3) == 0,
                        step,
                        Version.STREAMED,
                        step,
                        1 + step / 4))
            .toList();
    List<Event> topic = new ArrayList<>(history);
    random.ints(random.nextInt(40), 0, history.size()).forEach(i -> topic.add(history.get(i)));
    Collections.shuffle(topic, random);
    Job job = new Job();
    Map<Integer, Long> reached = new HashMap<>();
    int committedOffset = 0;
    for (int offset = 0; offset < topic.size(); offset++) {
      job.versions.apply(change(topic.get(offset), offset));
      int luck = random.nextInt(30);
      if (luck < 6) {
        job.commit();
        committedOffset = offset + 1;
        job.committed.forEach(
            (key, write) -> {
              long position = Version.read(write.stamp().copy()).position1();
              assertThat(position).isGreaterThanOrEqualTo(reached.getOrDefault(key, 0L));
              reached.put(key, position);
            });
      } else if (luck == 6) {
        job.crash();
        offset = (random.nextInt(8) == 0 ? 0 : committedOffset) - 1;
      }
    }
    job.commit();
    assertThat(job.rows()).isEqualTo(inOrder(history));
    job.crash();
    IntStream.range(0, topic.size())
        .forEach(
            offset -> assertThat(job.versions.apply(change(topic.get(offset), offset))).isFalse());
    job.versions.close();
  }

  /** Lock waits, log resets and new snapshots bend the clocks; the emitted order is the truth. */
  @Property(seed = "12", tries = 3000)
  void emittedOrderWithCompleteRedeliveriesEndsAsArrivalOrderDoes(@ForAll long seed) {
    Random random = new Random(seed);
    List<Event> emitted = new ArrayList<>();
    List<Event> log = new ArrayList<>();
    long position = 1000;
    long time = 1000;
    for (int step = 1; step < 40; step++) {
      int luck = random.nextInt(20);
      time += random.nextInt(2);
      if (luck == 0) {
        emitted.addAll(log.subList(random.nextInt(log.size() + 1), log.size()));
      } else if (luck == 1) {
        log.clear();
        time += 10;
        position = random.nextBoolean() ? 1 + random.nextInt(5) : position;
        for (Map.Entry<Integer, Integer> row : inOrder(emitted).entrySet()) {
          emitted.add(
              new Event(row.getKey(), false, row.getValue(), Version.SNAPSHOT, position, time));
        }
      } else {
        position +=
            random.nextInt(4) == 0
                    && luck > 4
                    && (log.isEmpty() || log.get(log.size() - 1).time() <= time)
                ? 0
                : 1;
        log.add(
            new Event(
                random.nextInt(KEYS),
                random.nextInt(3) == 0,
                step,
                Version.STREAMED,
                position,
                luck <= 4 ? time - 3 : time));
        emitted.add(log.get(log.size() - 1));
      }
    }
    Job job = new Job();
    IntStream.range(0, emitted.size())
        .forEach(offset -> job.versions.apply(change(emitted.get(offset), offset)));
    job.commit();
    assertThat(job.rows()).isEqualTo(inOrder(emitted));
    job.versions.close();
  }

  private static Map<Integer, Integer> inOrder(List<Event> events) {
    Map<Integer, Integer> rows = new TreeMap<>();
    events.forEach(
        event -> rows.compute(event.key(), (key, old) -> event.delete() ? null : event.step()));
    return rows;
  }

  private static Change change(Event event, int offset) {
    Version version =
        new Version(
            event.origin(),
            event.position(),
            0,
            0,
            event.time(),
            offset + 1L,
            0,
            7,
            offset,
            0,
            event.step());
    return new Change(
        event.delete() ? Change.DELETE : Change.UPSERT,
        0,
        new ByteReader(new byte[] {(byte) event.key()}),
        version,
        new ByteReader(new byte[] {(byte) event.step()}),
        Change.NOTHING);
  }
}

package dev.tidemark.benchmarks;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Makes changes of real invoice lines, and keeps what the table must then hold. */
final class Workload {
  private final List<Line> lines;
  private final Envelopes envelopes;
  private final BiConsumer<byte[], byte[]> out;
  private final SplittableRandom random = new SplittableRandom(1);
  private Contents contents = Contents.EMPTY;
  private int[] liveIds = new int[1024];
  private int[] quantities = new int[1024];
  private int live;
  private int inserted;

  Workload(List<Line> lines, boolean schemas, BiConsumer<byte[], byte[]> out) {
    this.lines = lines;
    this.envelopes = new Envelopes(schemas);
    this.out = out;
  }

  Contents contents() {
    return contents;
  }

  /** 50% inserts, 45% updates and 5% deletes, of uniformly chosen live keys. */
  void mixed(long events) {
    for (long i = 0; i < events; i++) {
      int kind = random.nextInt(100);
      if (kind < 50 || live == 0) {
        inserts(1);
        continue;
      }
      int at = random.nextInt(live);
      Line line = line(liveIds[at]);
      String key = key(liveIds[at]);
      int before = quantities[at];
      if (kind < 95) {
        quantities[at] = before + 1 + random.nextInt(12);
        change(key, line, before, quantities[at]);
      } else {
        liveIds[at] = liveIds[--live];
        quantities[at] = quantities[live];
        change(key, line, before, null);
      }
    }
  }

  void inserts(long events) {
    for (long i = 0; i < events; i++) {
      if (live == liveIds.length) {
        liveIds = Arrays.copyOf(liveIds, live * 2);
        quantities = Arrays.copyOf(quantities, live * 2);
      }
      Line line = line(inserted);
      liveIds[live] = inserted;
      quantities[live++] = line.quantity();
      change(key(inserted++), line, null, line.quantity());
    }
  }

  /** {@code before} and {@code after} are the row's quantities, and null where there is no row. */
  private void change(String key, Line line, @Nullable Integer before, @Nullable Integer after) {
    contents = before == null ? contents : contents.with(-1, key, before);
    contents = after == null ? contents : contents.with(1, key, after);
    String members = "\"InvoiceNo\":\"" + key + "\"";
    out.accept(
        envelopes.key(members),
        envelopes.value(
            before == null ? null : line.json(members, before),
            after == null ? null : line.json(members, after)));
  }

  private Line line(int id) {
    return lines.get(id % lines.size());
  }

  private String key(int id) {
    return line(id).invoice() + "-" + id;
  }
}

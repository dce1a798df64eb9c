package dev.tidemark.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.tidemark.kafka.Sender;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.io.FileInfo;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Loads distinct keys, and then times starts and changes on that table. */
final class Scale {
  private static final String TOPIC = "keys";
  private static final String HEAP = "2g";
  private static final int FEW = 1_000;
  private static final int RESTARTS = 3;
  private static final Pattern LOAD =
      Pattern.compile("holds the versions of .* in (\\d+) bytes, for which it read (\\d+) rows");

  private final Bench bench;
  private final PrintWriter out;
  private final Path home;
  private final Sender sender;
  private final Workload workload;

  Scale(Bench bench, PrintWriter out) throws IOException {
    this.bench = bench;
    this.out = out;
    this.home = bench.freshHome("home");
    this.sender = new Sender(bench.kafka);
    this.workload =
        new Workload(
            bench.lines,
            false,
            (key, value) -> sender.send(new ProducerRecord<>(TOPIC, key, value)));
  }

  void run(long keys, long changes) throws Exception {
    bench.create(TOPIC, Bench.PARTITIONS);
    try (sender) {
      out.println(
          "| Run | Heap | Seconds to the last commit | Rows that the tasks read to start | Peak MiB"
              + " |\n"
              + "|---|---|---|---|---|");
      workload.inserts(FEW);
      measure("First start", HEAP);
      restart("Restart, almost empty");
      workload.inserts(keys - FEW);
      measure(String.format(Locale.ROOT, "Load of %,d keys", keys), HEAP);
      restart("Restart");
      long indexBytes = lastLoad(1);

      for (FileInfo file : new LocalFileIo().listPrefix(home.resolve("warehouse").toString())) {
        if (file.location().contains(SavedIndex.PREFIX)) {
          Files.delete(LocalFileIo.path(file.location()));
        }
      }
      workload.mixed(FEW);
      measure("Restart without the saved index", HEAP);
      for (String heap : List.of("8g", Math.max(256, (indexBytes / 4) >> 20) + "m")) {
        workload.mixed(changes);
        measure(String.format(Locale.ROOT, "%,d mixed changes", changes), heap);
      }
      workload.contents().check(home);
      out.printf(Locale.ROOT, "%nThe index takes %.1f bytes a key.%n", (double) indexBytes / keys);
    }
  }

  private void restart(String title) throws IOException, InterruptedException {
    for (int i = 0; i < RESTARTS; i++) {
      workload.mixed(FEW);
      measure(title, HEAP);
    }
  }

  private void measure(String title, String heap) throws IOException, InterruptedException {
    sender.flush();
    new ProcessBuilder("sync").start().waitFor();
    long start = System.currentTimeMillis();
    Cost cost = Cost.of(Contender.tidemark(bench, heap, TOPIC, home, "--once"));
    try (Lake lake = new Lake(home, Map.of())) {
      Snapshot write =
          requireNonNull(FencingToken.lastWrite(Lake.metadata(lake.load(TableSpec.DEFAULT_NAME))));
      out.printf(
          Locale.ROOT,
          "| %s | %s | %.1f | %,d | %,.0f |%n",
          title,
          heap,
          (write.timestampMillis() - start) / 1e3,
          lastLoad(2),
          cost.peakMegabytes());
    }
  }

  /** The sum of a figure that the two tasks logged at their last start. */
  private long lastLoad(int figure) throws IOException {
    List<Long> all =
        LOAD.matcher(Files.readString(home.resolve("tidemark.log")))
            .results()
            .map(match -> Long.parseLong(match.group(figure)))
            .toList();
    return all.stream().skip(all.size() - 2L).mapToLong(Long::longValue).sum();
  }
}

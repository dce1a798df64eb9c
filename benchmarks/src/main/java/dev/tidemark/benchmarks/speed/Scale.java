package dev.tidemark.benchmarks.speed;

import dev.tidemark.kafka.Sender;
import dev.tidemark.table.LocalFileIo;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.io.FileInfo;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Loads distinct keys in a 2 GiB heap, then starts again from the table alone and updates some. */
final class Scale {
  private static final int CHANGES_AFTER_RESTART = 1_000;

  private static final Pattern INDEX_SIZE =
      Pattern.compile("holds the versions of .* in (\\d+) bytes");

  private Scale() {}

  static void run(Bench bench, List<Long> sizes, PrintWriter out) throws Exception {
    out.println(
        "| Keys | Load, seconds | Restart, seconds | Peak MiB | Table bytes a key | Index bytes a"
            + " key |\n"
            + "|---|---|---|---|---|---|");
    for (long keys : sizes) {
      String topic = "keys-" + keys;
      bench.create(topic);
      Path home = bench.freshHome("home");
      ProcessBuilder run =
          Contender.tidemark(
              "2g", bench.kafka.servers(), topic, home, "--once", "--no-maintenance");
      try (Sender sender = new Sender(bench.kafka)) {
        Workload workload =
            new Workload(
                bench.lines,
                false,
                (key, value) -> sender.send(new ProducerRecord<>(topic, key, value)));
        workload.inserts(keys);
        sender.flush();
        bench.warm(topic);
        Cost load = bench.measure(run);
        long bytes = 0;
        for (FileInfo file : new LocalFileIo().listPrefix(home.resolve("warehouse").toString())) {
          bytes += file.size();
        }
        FileUtils.deleteDirectory(home.resolve("checkpoints").toFile());
        workload.mixed(CHANGES_AFTER_RESTART);
        sender.flush();
        Cost restart = bench.measure(run);
        workload.contents().check(home);
        out.printf(
            Locale.ROOT,
            "| %,d | %.0f | %.0f | %,.0f | %d | %d |%n",
            keys,
            load.seconds(),
            restart.seconds(),
            Math.max(load.peakMegabytes(), restart.peakMegabytes()),
            bytes / keys,
            indexBytes(home) / keys);
      }
      bench.delete(topic);
    }
  }

  /** As the tasks of the last start logged it. */
  private static long indexBytes(Path home) throws IOException {
    List<Long> sizes =
        INDEX_SIZE
            .matcher(Files.readString(home.resolve("tidemark.log")))
            .results()
            .map(match -> Long.parseLong(match.group(1)))
            .toList();
    return sizes.stream().skip(sizes.size() - 2L).mapToLong(Long::longValue).sum();
  }
}

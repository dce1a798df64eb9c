package dev.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.Json;
import dev.tidemark.common.Pause;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.Lake;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.producer.ProducerRecord;

/** One table's life at default settings: a load, then steady random updates through a real job. */
final class MaintenanceScenario {
  private static final String TABLE = "silver.lines";
  private static final String TOPIC = "lines";
  private static final List<String> COLUMN_TYPES =
      List.of(
          "line=int",
          "Quantity=int",
          "InvoiceDate=timestamp",
          "UnitPrice=double",
          "CustomerID=double");
  private static final String EVENT =
      """
      {"after":%s,"op":"%s","ts_ms":%d,"source":{"connector":"postgresql","lsn":%d,"ts_ms":%3$d}}\
      """;

  private final Bench bench;
  private final Path home;
  private final PrintWriter out;

  /** Each line's number within its invoice. */
  private final int[] numbers;

  private final int[] quantities;

  /** The sum of the quantities after each number of updates. */
  private final List<Long> sums = new ArrayList<>();

  private long position;

  private record Sample(Snapshot snapshot, int updates) {}

  MaintenanceScenario(Bench bench, PrintWriter out) throws IOException {
    this.bench = bench;
    this.home = bench.freshHome("home");
    this.out = out;
    Map<String, Integer> counts = new HashMap<>();
    numbers =
        bench.lines.stream()
            .mapToInt(line -> counts.merge(line.invoice(), 1, Integer::sum))
            .toArray();
    quantities = bench.lines.stream().mapToInt(Line::quantity).toArray();
    sums.add(Arrays.stream(quantities).asLongStream().sum());
  }

  void run(int minutes, int rate) throws IOException, InterruptedException {
    bench.create(TOPIC, 1);
    Map<String, String> settings = new HashMap<>(bench.kafka.settings());
    settings.putAll(Map.of("linger.ms", "1000", "batch.size", "900000"));
    try (Sender sender = new Sender(new KafkaSettings(settings));
        Lake lake = new Lake(home, Map.of())) {
      for (int row = 0; row < quantities.length; row++) {
        send(sender, "c", row);
      }
      sender.flush();
      Cost.of(job("--once"));
      Table table = lake.load(TABLE);
      Rewrites rewrites = new Rewrites(table);
      List<Sample> samples = new ArrayList<>();
      Process job = bench.start(job());
      Random random = new Random(6);
      for (int minute = 0; minute < minutes; minute++) {
        updateForAMinute(sender, random, rate);
        table.refresh();
        long applied = Bench.offsets(table, TOPIC).getOrDefault(0, 0L);
        samples.add(
            new Sample(table.currentSnapshot(), Math.toIntExact(applied - quantities.length)));
      }
      job.destroyForcibly().waitFor();
      rewrites.catchUp(table);
      out.println(
          "| Minute | Updates | Data files | Delete files | Iceberg scan / copy, s | Tidemark scan"
              + " / copy, s |");
      out.println("|---|---|---|---|---|---|");
      for (int minute = 0; minute < minutes; minute++) {
        report(minute + 1, lake, table, samples.get(minute));
      }
      out.printf("%n%s%n", rewrites);
    }
  }

  private void updateForAMinute(Sender sender, Random random, int rate) {
    Instant start = Instant.now();
    for (int second = 1; second <= 60; second++) {
      for (int i = 0; i < rate; i++) {
        int row = random.nextInt(quantities.length);
        int quantity = 1 + random.nextInt(48);
        sums.add(sums.get(sums.size() - 1) + quantity - quantities[row]);
        quantities[row] = quantity;
        send(sender, "u", row);
      }
      sender.flush();
      Pause.of(Duration.between(Instant.now(), start.plusSeconds(second)));
    }
  }

  /** Of the snapshot at that moment, with whatever maintenance had not reached yet. */
  private void report(int minute, Lake lake, Table table, Sample sample) throws IOException {
    Snapshot aged = sample.snapshot();
    Table copy = Scans.freshCopy(lake, "fresh.at_" + minute, table, aged);
    Snapshot fresh = copy.currentSnapshot();
    var totals = new Scans.Totals(quantities.length, sums.get(sample.updates()));
    out.printf(
        Locale.ROOT,
        "| %d | %,d | %d | %d | %s | %s |%n",
        minute,
        sample.updates(),
        Summary.figure(aged, SnapshotSummary.TOTAL_DATA_FILES_PROP),
        Summary.figure(aged, SnapshotSummary.TOTAL_DELETE_FILES_PROP),
        Scans.compare(
            () -> Scans.byIceberg(table, aged), () -> Scans.byIceberg(copy, fresh), totals),
        Scans.compare(
            () -> Scans.byTidemark(table, aged), () -> Scans.byTidemark(copy, fresh), totals));
  }

  private void send(Sender sender, String op, int row) {
    Line line = bench.lines.get(row);
    String key = "\"InvoiceNo\":" + Json.write(line.invoice()) + ",\"line\":" + numbers[row];
    String event =
        EVENT.formatted(
            line.json(key, quantities[row]), op, System.currentTimeMillis(), ++position);
    sender.send(
        new ProducerRecord<>(TOPIC, ("{" + key + "}").getBytes(UTF_8), event.getBytes(UTF_8)));
  }

  private ProcessBuilder job(String... options) {
    ProcessBuilder run = bench.run("", home, options);
    run.command().addAll(List.of("--topic", TOPIC, "--table", TABLE));
    COLUMN_TYPES.forEach(type -> run.command().add("--column-type=" + type));
    return run;
  }
}

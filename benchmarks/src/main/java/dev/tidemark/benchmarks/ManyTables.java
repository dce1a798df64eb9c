package dev.tidemark.benchmarks;

import dev.tidemark.common.Pause;
import dev.tidemark.feed.TableNames;
import dev.tidemark.kafka.Sender;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * One job with many small tables: a round of changes, the cost of idling, and one busy table among
 * them.
 */
final class ManyTables {
  private static final int ROWS = 20;
  private static final Duration IDLE = Duration.ofSeconds(60);
  private static final Duration PATIENCE = Duration.ofMinutes(15);

  private final Bench bench;
  private final Path home;
  private final String heap;
  private final Sender sender;
  private final Map<String, Workload> workloads = new LinkedHashMap<>();
  private final Map<String, Long> sent = new HashMap<>();
  private long threads;

  ManyTables(Bench bench, String heap, Sender sender) throws IOException {
    this.bench = bench;
    this.home = bench.freshHome("home");
    this.heap = heap;
    this.sender = sender;
  }

  void run(int tables, long busyEvents, PrintWriter out) throws Exception {
    IntStream.range(0, tables).forEach(i -> workloads.put("many.t" + i, workload("many.t" + i)));
    try (Admin admin = bench.kafka.admin()) {
      admin
          .createTopics(
              workloads.keySet().stream().map(topic -> new NewTopic(topic, 1, (short) 1)).toList(),
              new CreateTopicsOptions().timeoutMs(120_000))
          .all()
          .get();
    }
    workloads.keySet().forEach(topic -> bench.create(topic, 1));
    workloads.values().forEach(workload -> workload.inserts(ROWS));
    Process job = start(home, "many[.].*");
    out.printf(
        Locale.ROOT, "%,d tables in %s: the first load takes %.0f s", tables, heap, awaitAll(job));
    for (int round = 0; round < 3; round++) {
      workloads.values().forEach(workload -> workload.mixed(ROWS));
      out.printf(Locale.ROOT, ", a round %.0f s", awaitAll(job));
    }
    out.printf(Locale.ROOT, "; at most %d threads%n", threads);
    idle(job, out);
    for (Map.Entry<String, Workload> table : workloads.entrySet()) {
      table.getValue().contents().check(home, TableNames.of(TableNames.DEFAULT, table.getKey()));
    }
    bench.stop();
    if (busyEvents > 0) {
      busy(busyEvents, out);
    }
  }

  private void idle(Process job, PrintWriter out) {
    // The rounds of maintenance that the changes have made due come first.
    Pause.of(IDLE);
    long since = System.currentTimeMillis();
    Duration cpu = job.info().totalCpuDuration().orElseThrow();
    Pause.of(IDLE);
    out.printf(
        Locale.ROOT,
        "An idle minute takes %.1f processor seconds, and writes %s%n",
        job.info().totalCpuDuration().orElseThrow().minus(cpu).toMillis() / 1e3,
        StreamSupport.stream(
                new LocalFileIo().listPrefix(home.resolve("warehouse").toString()).spliterator(),
                false)
            .filter(file -> file.createdAtMillis() > since)
            .map(file -> StringUtils.substringAfterLast(file.location(), '/'))
            .limit(10)
            .toList());
  }

  /** Each time, the events wait in an open transaction until a job with a new table is running. */
  private void busy(long events, PrintWriter out) throws Exception {
    for (int round = 0; round < 6; round++) {
      boolean alone = round % 2 == 0;
      String topic = "busy.t" + round + "x";
      bench.create(topic, Bench.PARTITIONS);
      Path folder = alone ? bench.freshHome("alone") : home;
      try (HeldEvents held = new HeldEvents(bench, topic);
          Lake lake = new Lake(folder, Map.of())) {
        Workload workload = new Workload(bench.lines, false, held::send);
        held.addStep(() -> workload.inserts(1_000));
        held.addStep(() -> workload.mixed(events));
        bench.warm(topic);
        held.release(0);
        Process job = start(folder, (alone ? "" : "many[.].*|") + Pattern.quote(topic));
        String table = TableNames.of(TableNames.DEFAULT, topic);
        await(job, () -> held.isIn(lake.find(table), 0));
        Pause.of(Duration.ofSeconds(20));
        held.release(1);
        out.printf(
            Locale.ROOT,
            "%,d events %s: %.1f s%n",
            events,
            alone ? "alone" : "among the idle tables",
            await(job, () -> held.isIn(lake.find(table), 1)));
        workload.contents().check(folder, table);
        bench.stop();
      }
      bench.delete(topic);
    }
  }

  private Workload workload(String topic) {
    return new Workload(
        bench.lines,
        true,
        (key, value) -> {
          sent.merge(topic, 1L, Long::sum);
          sender.send(new ProducerRecord<>(topic, 0, key, value));
        });
  }

  private Process start(Path folder, String pattern) throws IOException {
    return bench.start(
        bench.run("-Xmx" + heap, folder, "--topic-pattern", pattern, "--commit-interval", "2s"));
  }

  private double awaitAll(Process job) throws IOException {
    sender.flush();
    Deque<String> waiting = new ArrayDeque<>(workloads.keySet());
    try (Lake lake = new Lake(home, Map.of())) {
      return await(
          job,
          () -> {
            while (!waiting.isEmpty() && isCaughtUp(lake, waiting.element())) {
              waiting.remove();
            }
            return waiting.isEmpty();
          });
    }
  }

  private boolean isCaughtUp(Lake lake, String topic) {
    return Objects.equals(
        Bench.offsets(lake.find(TableNames.of(TableNames.DEFAULT, topic)), topic).get(0),
        sent.get(topic));
  }

  /** Returns the seconds that it took. */
  private double await(Process job, BooleanSupplier done) throws IOException {
    long start = System.nanoTime();
    while (!done.getAsBoolean()) {
      if (!job.isAlive() || System.nanoTime() - start > PATIENCE.toNanos()) {
        throw new IllegalStateException(
            "The job failed: " + StringUtils.right(Files.readString(Bench.LOG), 2_000));
      }
      threads = Math.max(threads, Cost.figure(job.pid(), "Threads"));
      Pause.of(Duration.ofMillis(200));
    }
    return (System.nanoTime() - start) / 1e9;
  }
}

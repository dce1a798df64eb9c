package dev.tidemark.benchmarks;

import dev.tidemark.common.Hash;
import dev.tidemark.common.Pause;
import dev.tidemark.kafka.Sender;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.apache.flink.util.Preconditions;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * With a live producer at a steady rate, the time from when a change is due until a commit holds
 * it.
 */
final class Latency {
  private static final String TOPIC = "steady";
  private static final int STEPS_A_SECOND = 20;
  private static final long STEP_NANOS = 1_000_000_000L / STEPS_A_SECOND;
  private static final int FIRST_EVENTS = 1_000;
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final Bench bench;
  private final long[] sent = new long[Bench.PARTITIONS];

  /**
   * The changes of a twentieth of a second: when the first was due, and the offsets after the last.
   */
  private record Step(long dueNanos, List<Long> ends) {}

  private final BlockingQueue<Step> steps = new LinkedBlockingQueue<>();

  Latency(Bench bench) {
    this.bench = bench;
  }

  void run(int rate, int seconds, int interval, PrintWriter out) throws Exception {
    bench.create(TOPIC, Bench.PARTITIONS);
    Path home = bench.freshHome("home");
    bench.start(Contender.tidemark(bench, "4g", TOPIC, home, "--commit-interval", interval + "s"));
    try (Sender sender = new Sender(bench.kafka);
        Lake lake = new Lake(home, Map.of())) {
      Workload workload =
          new Workload(
              bench.lines,
              true,
              (key, value) -> {
                int partition = Math.floorMod(Hash.of(key, 0, key.length), Bench.PARTITIONS);
                sent[partition]++;
                sender.send(new ProducerRecord<>(TOPIC, partition, key, value));
              });
      send(workload, FIRST_EVENTS, System.nanoTime());
      waits(lake, 1);
      int count = seconds * STEPS_A_SECOND;
      FutureTask<List<Double>> waits = new FutureTask<>(() -> waits(lake, count));
      new Thread(waits).start();
      long start = System.nanoTime();
      for (int step = 0; step < count && !waits.isDone(); step++) {
        Pause.of(Duration.ofNanos(start + (step + 1) * STEP_NANOS - System.nanoTime()));
        send(workload, rate / STEPS_A_SECOND, start + step * STEP_NANOS);
      }
      List<Double> sorted = waits.get().stream().sorted().toList();
      workload.contents().check(home);
      out.printf(
          Locale.ROOT,
          "%,d events a second for %d s, %d s commits: median %.1f s, 99th percentile %.1f s,"
              + " longest %.1f s%n",
          rate,
          seconds,
          interval,
          sorted.get(count / 2),
          sorted.get(count * 99 / 100),
          sorted.get(count - 1));
    }
  }

  private void send(Workload workload, int events, long dueNanos) {
    workload.mixed(events);
    steps.add(new Step(dueNanos, Arrays.stream(sent).boxed().toList()));
  }

  /** The seconds that the first change of each of the next steps has waited. */
  private List<Double> waits(Lake lake, int count) throws InterruptedException {
    List<Double> waits = new ArrayList<>();
    Map<Integer, Long> offsets = Map.of();
    while (waits.size() < count) {
      Step step = steps.take();
      while (!holds(offsets, step)) {
        Pause.of(Duration.ofMillis(100));
        offsets = Bench.offsets(lake.find(TableSpec.DEFAULT_NAME), TOPIC);
        Preconditions.checkState(
            System.nanoTime() - step.dueNanos() < PATIENCE.toNanos(), "The job does not keep up");
      }
      waits.add((System.nanoTime() - step.dueNanos()) / 1e9);
    }
    return waits;
  }

  private static boolean holds(Map<Integer, Long> offsets, Step step) {
    return IntStream.range(0, Bench.PARTITIONS)
        .allMatch(p -> offsets.getOrDefault(p, 0L) >= step.ends().get(p));
  }
}

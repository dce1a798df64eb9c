package dev.tidemark.benchmarks.speed;

import dev.tidemark.common.Hash;
import dev.tidemark.common.Pause;
import dev.tidemark.kafka.Sender;
import dev.tidemark.table.Lake;
import dev.tidemark.table.Ledger;
import dev.tidemark.table.TableSpec;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;

/** At a steady rate, the time from when a change is due to be sent until a commit holds it. */
final class Latency {
  private static final String TOPIC = "steady";
  private static final int TICKS_A_SECOND = 20;
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  private final Bench bench;
  private final long[] sent = new long[Bench.PARTITIONS];

  /** The offsets that the topic had reached with the changes that were due at {@code nanos}. */
  private record Tick(long nanos, List<Long> offsets) {}

  Latency(Bench bench) {
    this.bench = bench;
  }

  void run(int rate, int seconds, boolean schemas, PrintWriter out) throws Exception {
    bench.create(TOPIC);
    Path home = bench.freshHome("home");
    Process job =
        Contender.tidemark("4g", bench.kafka.servers(), TOPIC, home, "--commit-interval", "5s")
            .redirectErrorStream(true)
            .redirectOutput(bench.folder.resolve("contender.log").toFile())
            .start();
    try (Sender sender = new Sender(bench.kafka);
        Lake lake = new Lake(home, Map.of())) {
      Workload workload =
          new Workload(bench.lines, schemas, (key, value) -> send(sender, key, value));
      Queue<Tick> ticks = new ConcurrentLinkedQueue<>();
      workload.mixed(rate / TICKS_A_SECOND);
      ticks.add(tick(System.nanoTime()));
      waits(lake, ticks, 1);
      CompletableFuture<List<Double>> waits =
          CompletableFuture.supplyAsync(
              () -> waits(lake, ticks, seconds * TICKS_A_SECOND), work -> new Thread(work).start());
      long start = System.nanoTime();
      for (long i = 0; i < (long) seconds * TICKS_A_SECOND; i++) {
        long due = start + i * 1_000_000_000L / TICKS_A_SECOND;
        Pause.of(Duration.ofNanos(due - System.nanoTime()));
        workload.mixed(rate / TICKS_A_SECOND);
        ticks.add(tick(due));
      }
      List<Double> sorted = waits.get().stream().sorted().toList();
      workload.contents().check(home);
      out.printf(
          Locale.ROOT,
          "%,d events a second for %d s: median %.1f s, 99th percentile %.1f s, longest %.1f s%n",
          rate,
          seconds,
          sorted.get(sorted.size() / 2),
          sorted.get(sorted.size() * 99 / 100),
          sorted.get(sorted.size() - 1));
    } finally {
      job.destroy();
      job.waitFor();
    }
  }

  private void send(Sender sender, byte[] key, byte[] value) {
    int partition = Math.floorMod(Hash.of(key, 0, key.length), Bench.PARTITIONS);
    sent[partition]++;
    sender.send(new ProducerRecord<>(TOPIC, partition, key, value));
  }

  private Tick tick(long nanos) {
    return new Tick(nanos, Arrays.stream(sent).boxed().toList());
  }

  private static List<Double> waits(Lake lake, Queue<Tick> ticks, int count) {
    List<Double> waits = new ArrayList<>();
    while (waits.size() < count) {
      Pause.of(Duration.ofMillis(100));
      Ledger.Topic topic = Ledger.of(lake.find(TableSpec.DEFAULT_NAME)).topics().get(TOPIC);
      for (Tick tick = ticks.peek(); tick != null; tick = ticks.peek()) {
        List<Long> offsets = tick.offsets();
        if (System.nanoTime() - tick.nanos() > PATIENCE.toNanos()) {
          throw new IllegalStateException("The job does not keep up");
        }
        if (topic == null
            || IntStream.range(0, offsets.size())
                .anyMatch(p -> topic.offsets().getOrDefault(p, 0L) < offsets.get(p))) {
          break;
        }
        waits.add((System.nanoTime() - ticks.remove().nanos()) / 1e9);
      }
    }
    return waits;
  }
}

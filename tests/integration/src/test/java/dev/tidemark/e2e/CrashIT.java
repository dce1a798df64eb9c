package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tidemark.commit.Ledger;
import dev.tidemark.fixtures.Program;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Topics;
import dev.tidemark.launcher.EmbeddedKafka;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The crash harness: the real process under faults, while events flow. The system properties {@code
 * tidemark.faults}, {@code tidemark.seed} and {@code tidemark.fault} make a longer run, another
 * one, or one with a single kind of fault.
 */
@Tag("slow")
class CrashIT {
  private static final String TOPIC = "crash.online_retail";
  private static final int FAULTS = Integer.getInteger("tidemark.faults", Fault.values().length);
  private static final long SEED = Long.getLong("tidemark.seed", 1);

  private static final @Nullable String ONLY = System.getProperty("tidemark.fault");

  /** Kafka's client rides a restart of the broker out, so that is not counted as a fault. */
  private static final int FAULTS_A_BROKER_RESTART = 25;

  private enum Fault {
    KILL,
    FAIL_COMMITS,
    LOSE_ANSWERS,
    KILL_AFTER_NEW_COLUMN,
    OUTSIDE_COMPACTION,
    KILL_AND_DAMAGE_INDEX,
    KILL_AND_RESTORE_OLD_INDEX
  }

  @TempDir Path folder;

  private final Random random = new Random(SEED);
  private final Map<Integer, byte[]> oldIndexes = new HashMap<>();
  private EmbeddedKafka broker;
  private Tool tool;
  private final List<Program.Running> starts = new ArrayList<>();
  private Process job;
  private int parallelism = 2;

  @Test
  void nothingIsLostOrDoubled() throws Exception {
    tool = new Tool(folder.resolve("home"));
    broker = EmbeddedKafka.start(folder.resolve("kafka"), Map.of());
    KafkaSettings kafka = KafkaSettings.of(broker.bootstrapServers());
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    try (Topics topics = new Topics(kafka);
        Feed feed = new Feed(kafka, TOPIC, SEED)) {
      topics.create(TOPIC, 3);
      Future<?> flowing = timer.scheduleWithFixedDelay(feed::burst, 0, 50, TimeUnit.MILLISECONDS);
      start();
      Map<Fault, Integer> done = new EnumMap<>(Fault.class);
      for (int i = 0; i < FAULTS; i++) {
        awaitCommit();
        Fault fault =
            ONLY != null
                ? Fault.valueOf(ONLY)
                : i < Fault.values().length
                    ? Fault.values()[i]
                    : Fault.values()[random.nextInt(Fault.values().length)];
        inject(fault, feed);
        done.merge(fault, 1, Integer::sum);
        if (i % FAULTS_A_BROKER_RESTART == Fault.values().length - 1) {
          broker.restart();
        }
      }
      awaitCommit();
      assertThat(flowing).as("the feed").isNotDone();
      timer.shutdown();
      assertThat(timer.awaitTermination(1, TimeUnit.MINUTES)).isTrue();
      long events = feed.finish();
      Tool.awaitThat(() -> assertThat(committedRecords()).isEqualTo(events));
      job.destroy();
      assertThat(job.waitFor()).as("exit status after a request to stop").isZero();

      feed.check(tool.rows());
      feed.checkHistory(tool);
      int snapshots = tool.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll);
      assertThat(tool.rows(Companions.rejects(TableSpec.DEFAULT_NAME))).isEmpty();
      assertThat(tool.withTable(Companions.deleted(TableSpec.DEFAULT_NAME), Snapshots::checkKeys))
          .isPositive();
      System.out.printf(
          "Crash harness: %d faults %s, %d events, %d snapshots checked; nothing lost or"
              + " doubled.%n",
          FAULTS, done, events, snapshots);
    } finally {
      timer.shutdownNow();
      if (job != null) {
        job.destroyForcibly().waitFor();
      }
      broker.close();
    }
  }

  private void inject(Fault fault, Feed feed) throws Exception {
    switch (fault) {
      case KILL -> {
        long files = files();
        int more = random.nextInt(8);
        // Files appear at every stage of a commit and of maintenance, so this picks a stage.
        await()
            .pollInterval(Duration.ofMillis(2))
            .atMost(Tool.PATIENCE)
            .until(() -> Math.abs(files() - files) >= more);
        parallelism = random.nextInt(3) == 0 ? 1 + random.nextInt(3) : parallelism;
        restart();
      }
      case KILL_AFTER_NEW_COLUMN -> {
        int columns = columns();
        feed.addColumn();
        await()
            .pollInterval(Duration.ofMillis(5))
            .atMost(Tool.PATIENCE)
            .until(() -> columns() > columns);
        restart();
      }
      case FAIL_COMMITS -> {
        try (CatalogFaults catalog = new CatalogFaults(tool.home())) {
          long failures = failures();
          catalog.failCommits(List.of("", "__deleted", "__history").get(random.nextInt(3)));
          Tool.awaitThat(() -> assertThat(failures()).isGreaterThan(failures));
          catalog.allowCommits();
        }
      }
      case LOSE_ANSWERS -> {
        try (CatalogFaults catalog = new CatalogFaults(tool.home())) {
          catalog.loseAnswers(random.nextBoolean());
          long lost = catalog.lostAnswers();
          feed.addColumn();
          Tool.awaitThat(() -> assertThat(catalog.lostAnswers()).isGreaterThan(lost + 12));
          catalog.allowCommits();
        }
      }
      case OUTSIDE_COMPACTION -> {
        // As another engine does it, this one also moves rows that the job is about to delete.
        tool.change(
            table -> Tool.awaitThat(() -> assertThat(OutsideCompaction.lands(table)).isTrue()));
        tool.run("compact").exits(0);
      }
      case KILL_AND_DAMAGE_INDEX -> {
        byte[] index = killWithWholeIndex();
        // Most single bits lie in unused space.
        for (int flips = 1 + random.nextInt(40); flips > 0; flips--) {
          index[random.nextInt(index.length)] ^= (byte) (1 << random.nextInt(Byte.SIZE));
        }
        Files.write(indexFile(), index);
        start();
      }
      case KILL_AND_RESTORE_OLD_INDEX -> {
        byte[] index = killWithWholeIndex();
        Files.write(indexFile(), oldIndexes.getOrDefault(parallelism, index));
        oldIndexes.put(parallelism, index);
        start();
      }
    }
  }

  private Path indexFile() {
    return tool.home()
        .resolve("warehouse/silver/online_retail/metadata/" + SavedIndex.PREFIX + "0.bin");
  }

  /** Returns the index that the first task has saved for an earlier commit. */
  private byte[] killWithWholeIndex() throws IOException, InterruptedException {
    Files.deleteIfExists(indexFile());
    byte[] index =
        await()
            .ignoreExceptions()
            .atMost(Tool.PATIENCE)
            .until(() -> Files.readAllBytes(indexFile()), bytes -> bytes.length > 0);
    awaitCommit();
    job.destroyForcibly().waitFor();
    return index;
  }

  private void restart() throws IOException, InterruptedException {
    job.destroyForcibly().waitFor();
    start();
  }

  private void start() throws IOException {

    Path settings =
        Files.writeString(
            folder.resolve("settings.yaml"),
            "flink: {restart-strategy.type: fixed-delay, restart-strategy.fixed-delay.attempts:"
                + " 1000, restart-strategy.fixed-delay.delay: 200ms}\n"
                + "table-properties: {commit.status-check.num-retries: 0, tidemark.index.min-rows:"
                + " 10, tidemark.index.interval-ms: 0}");
    Program.Running started =
        tool.process(
                "1g",
                "run",
                "--bootstrap-servers",
                broker.bootstrapServers(),
                "--topic",
                TOPIC,
                "--config",
                settings.toString(),
                "--history",
                "--partition-by",
                "Part",
                "--column-type",
                "Part=int",
                "--commit-interval",
                "500ms",
                "--parallelism",
                String.valueOf(parallelism))
            .start();
    starts.add(started);
    job = started.process();
  }

  private void awaitCommit() throws IOException {
    long before = committedRecords();
    Tool.awaitThat(() -> assertThat(committedRecords() > before || !job.isAlive()).isTrue());
    assertThat(job.isAlive()).as(output()).isTrue();
  }

  private long committedRecords() {
    try (Lake lake = new Lake(tool.home(), Map.of())) {
      return Ledger.of(lake.find(TableSpec.DEFAULT_NAME)).topics().values().stream()
          .flatMap(topic -> topic.offsets().values().stream())
          .mapToLong(Long::longValue)
          .sum();
    }
  }

  private long failures() throws IOException {
    return output().lines().filter(line -> line.contains("Trying again")).count();
  }

  private int columns() {
    return tool.withTable(TableSpec.DEFAULT_NAME, table -> table.schema().columns().size());
  }

  private long files() {
    return StreamSupport.stream(
            new LocalFileIo()
                .listPrefix(tool.home().resolve("warehouse/silver/online_retail").toString())
                .spliterator(),
            false)
        .count();
  }

  /** What the job has printed, over all of its starts. */
  private String output() throws IOException {
    StringBuilder all = new StringBuilder();
    for (Program.Running start : starts) {
      all.append(Program.text(start.out())).append(Program.text(start.err()));
    }
    return all.toString();
  }
}

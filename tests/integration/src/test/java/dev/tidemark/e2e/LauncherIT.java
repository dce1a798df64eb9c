package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tidemark.common.Json;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.Partition;
import dev.tidemark.table.scan.SnapshotFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What only the real launcher and its JVM show: a small heap, and a terminal. */
@Tag("slow")
class LauncherIT {
  private static final String LAUNCHER =
      Path.of(System.getProperty("tidemark.root"), "tidemark").toString();

  @TempDir Path home;
  private final String topic = TestKafka.newTopic();

  @Test
  void aBacklogOfLargeRowsNeedsLessHeapThanItsSize() throws Exception {
    sendRows(400, 1 << 20);

    assertThat(once("-Xmx384m").exits(0).count("inserted")).isEqualTo(400);
  }

  @Test
  void tenYearsOfDailyPartitionsLoadInTwoGibibytes() throws Exception {
    int days = 3653;
    TestKafka.send(
        topic,
        IntStream.range(0, 20 * days)
            .mapToObj(
                i ->
                    Events.event(
                        "r",
                        "k" + i,
                        "null",
                        "{\"InvoiceNo\":\"k%d\",\"Day\":\"%sT12:00:00Z\"}"
                            .formatted(i, LocalDate.ofEpochDay(15_000 + i % days)),
                        1))
            .toList());
    assertThat(once("-Xmx2g", "--partition-by", "day(Day)").exits(0).count("inserted"))
        .isEqualTo(20 * days);
    assertThat(
            new Tool(home)
                .<Long>withTable(
                    TableSpec.DEFAULT_NAME,
                    table ->
                        SnapshotFiles.of(table, table.currentSnapshot()).data().stream()
                            .map(Partition::of)
                            .distinct()
                            .count()))
        .isEqualTo(days);
  }

  @Test
  void runningOutOfHeapIsAFailure() throws Exception {
    sendRows(3, 15 << 20);

    Result result = once("-Xmx64m").exits(1);

    assertThat(result.out()).hasLineCount(1);
    assertThat(result.json().get("error").asText()).contains("Out of memory", "TIDEMARK_JAVA_OPTS");
    assertThat(once("-Xmx1g").exits(0).count("inserted")).isEqualTo(3);
  }

  @Test
  void controlCharactersReachAPipeButNoTerminal() throws Exception {
    assumeTrue(
        Files.isExecutable(Path.of("/usr/bin/script")),
        "script is not installed. It is in Debian's bsdutils");
    Tool tool = new Tool(home);

    tool.run(
            "apply",
            tool.file(
                "a.jsonl",
                Json.write(
                    Map.of("InvoiceNo", "a", "No\u001b[2Jte", "\u001b]0;title\u0007\u009b1m"))))
        .exits(0);

    assertThat(tool.run("show", "--format", "csv").out())
        .contains("No\u001b[2Jte", "\u001b]0;title\u0007\u009b1m");
    assertThat(tool.run("show", "--where", "Note = 1").exits(2).err())
        .contains("No\\u001b[2Jte")
        .doesNotContain("\u001b");
    String shown =
        run(
                "",
                "/usr/bin/script",
                "-qec",
                "\"$LAUNCHER\" show --format csv --home . </dev/null",
                "/dev/null")
            .exits(0)
            .out();
    assertThat(shown)
        .contains("No\\u001b[2Jte", "\\u0007\\u009b1m")
        .doesNotContain("\u001b", "\u0007", "\u009b");
  }

  /** The rows compress well in Kafka, so that one fetch holds very many of them. */
  private void sendRows(int count, int bytes) {
    Random random = new Random(1);
    try (Sender sender =
        new Sender(
            new KafkaSettings(
                Map.of("bootstrap.servers", TestKafka.servers(), "compression.type", "zstd")))) {
      for (int i = 0; i < count; i++) {
        String text = (random.nextLong() + "-".repeat(1024)).substring(0, 1024).repeat(bytes >> 10);
        TestKafka.Message event =
            Events.event(
                "c",
                "k" + i,
                "null",
                "{\"InvoiceNo\":\"k" + i + "\",\"Text\":\"" + text + "\"}",
                1 + i);
        sender.send(
            new ProducerRecord<>(
                topic, TestKafka.bytes(event.key()), TestKafka.bytes(event.value())));
      }
      sender.flush();
    }
  }

  private Result once(String heap, String... more) throws Exception {
    return run(
        heap,
        ArrayUtils.addAll(
            new String[] {
              LAUNCHER,
              "run",
              "--once",
              "--json",
              "--home",
              ".",
              "--parallelism",
              "2",
              "--bootstrap-servers",
              TestKafka.servers(),
              "--topic",
              topic
            },
            more));
  }

  private Result run(String heap, String... command) throws Exception {
    return new Program("launcher", List.of(command))
        .in(home)
        .env("TIDEMARK_JAVA_OPTS", heap + " " + Program.QUICK_START)
        .env("LAUNCHER", LAUNCHER)
        .run();
  }
}

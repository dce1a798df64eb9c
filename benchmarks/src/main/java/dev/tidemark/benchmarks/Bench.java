package dev.tidemark.benchmarks;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.Topics;
import dev.tidemark.launcher.EmbeddedKafka;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.flink.util.FileUtils;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** A broker, the invoice lines and a scratch folder. */
final class Bench implements AutoCloseable {
  static final int PARTITIONS = 4;
  static final Path FOLDER = Benchmarks.ROOT.resolve("benchmarks/target/work");
  static final Path LOG = FOLDER.resolve("contender.log");

  final List<Line> lines;
  final KafkaSettings kafka;

  private final EmbeddedKafka broker;
  private @Nullable Process job;

  Bench(Path csv) throws IOException {
    lines = Line.read(csv);
    FileUtils.deleteDirectory(FOLDER.toFile());
    broker =
        EmbeddedKafka.start(FOLDER.resolve("kafka"), Map.of("log.segment.delete.delay.ms", "0"));
    kafka =
        new KafkaSettings(
            Map.of("bootstrap.servers", broker.bootstrapServers(), "compression.type", "lz4"));
  }

  void create(String topic, int partitions) {
    try (Topics topics = new Topics(kafka)) {
      topics.create(topic, partitions);
    }
  }

  /** Fills a new topic, and returns what a table of it must hold. {@code avro} is null for JSON. */
  Contents fill(
      String topic, boolean schemas, @Nullable AvroEvents avro, Consumer<Workload> changes) {
    create(topic, PARTITIONS);
    try (Sender sender = new Sender(kafka)) {
      Workload workload =
          new Workload(
              lines,
              schemas,
              (key, value) ->
                  sender.send(
                      avro == null
                          ? new ProducerRecord<>(topic, key, value)
                          : avro.record(topic, key, value)));
      changes.accept(workload);
      sender.flush();
      return workload.contents();
    }
  }

  /** Brings the topic into the page cache, so that no job pays for what the one before evicted. */
  void warm(String topic) throws IOException, InterruptedException {
    // Nor should a job compete with the kernel's writing of the topic.
    new ProcessBuilder("sync").start().waitFor();
    ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20);
    for (int partition = 0; partition < PARTITIONS; partition++) {
      Path log = FOLDER.resolve("kafka/data/" + topic + "-" + partition);
      try (DirectoryStream<Path> segments = Files.newDirectoryStream(log, "*.log")) {
        for (Path segment : segments) {
          try (FileChannel file = FileChannel.open(segment)) {
            while (file.read(buffer) >= 0) {
              buffer.clear();
            }
          }
        }
      }
    }
  }

  void delete(String topic) throws ExecutionException, InterruptedException {
    try (Admin admin = kafka.admin()) {
      admin.deleteTopics(List.of(topic)).all().get();
    }
  }

  Path freshHome(String name) throws IOException {
    FileUtils.deleteDirectory(FOLDER.resolve(name).toFile());
    return FOLDER.resolve(name);
  }

  /** {@code tidemark run} on this broker. */
  ProcessBuilder run(String javaOptions, Path home, String... options) {
    ProcessBuilder run =
        Contender.launcher(javaOptions, home, "run", "--bootstrap-servers", kafka.servers());
    run.command().addAll(List.of(options));
    return run;
  }

  /** Starts a job that runs until {@link #stop}, or until this is closed. */
  Process start(ProcessBuilder command) throws IOException {
    job = command.redirectErrorStream(true).redirectOutput(LOG.toFile()).start();
    return job;
  }

  void stop() {
    if (job != null) {
      job.destroy();
      job.onExit().join();
    }
  }

  /** By partition, how far a table has read the topic. */
  static Map<Integer, Long> offsets(@Nullable Table table, String topic) {
    TopicPosition read = Ledger.of(table).topics().get(topic);
    return read == null ? Map.of() : read.offsets();
  }

  @Override
  public void close() throws IOException {
    stop();
    broker.close();
    FileUtils.deleteDirectoryQuietly(FOLDER.toFile());
  }
}

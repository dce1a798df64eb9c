package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.Topics;
import dev.tidemark.launcher.EmbeddedKafka;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** The broker that the end-to-end tests of a JVM share. Each test uses topics of its own. */
public final class TestKafka {
  private static final AtomicInteger TOPICS = new AtomicInteger();
  private static final EmbeddedKafka BROKER = start();

  public static final KafkaSettings SETTINGS = KafkaSettings.of(BROKER.bootstrapServers());
  public static final Admin ADMIN = SETTINGS.admin();

  private static final Topics LAYOUTS = new Topics(SETTINGS);
  private static final Sender SENDER = new Sender(SETTINGS);

  private TestKafka() {}

  /** A record; a null value is a tombstone. */
  public record Message(@Nullable String key, @Nullable String value) {}

  private static EmbeddedKafka start() {
    try {
      return EmbeddedKafka.start(
          Files.createTempDirectory(Path.of("target"), "kafka"),
          Map.of(
              "authorizer.class.name",
              "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
              "allow.everyone.if.no.acl.found",
              "true"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static String servers() {
    return BROKER.bootstrapServers();
  }

  /** A new topic of three partitions, whose default table is {@code silver.online_retail}. */
  public static String newTopic() {
    return create("test" + TOPICS.incrementAndGet() + ".online_retail", 3, Map.of());
  }

  public static String create(String name, int partitions, Map<String, String> settings) {
    await()
        .pollDelay(Duration.ZERO)
        .ignoreExceptions()
        .until(
            () ->
                ADMIN
                        .createTopics(
                            List.of(new NewTopic(name, partitions, (short) 1).configs(settings)))
                        .all()
                        .get()
                    == null);
    await()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .ignoreExceptions()
        .until(() -> LAYOUTS.layout(name).ends().size() == partitions);
    return name;
  }

  public static void send(String topic, List<Message> messages) {
    messages.forEach(
        message ->
            SENDER.send(new ProducerRecord<>(topic, bytes(message.key()), bytes(message.value()))));
    SENDER.flush();
  }

  public static void send(String topic, Message... messages) {
    send(topic, List.of(messages));
  }

  public static void send(ProducerRecord<byte[], byte[]> record) {
    SENDER.send(record);
    SENDER.flush();
  }

  /** Deletes all that the topic holds now, as retention would. */
  public static void expire(String topic) throws ExecutionException, InterruptedException {
    Map<TopicPartition, RecordsToDelete> ends = new HashMap<>();
    LAYOUTS
        .layout(topic)
        .ends()
        .forEach(
            (partition, end) ->
                ends.put(new TopicPartition(topic, partition), RecordsToDelete.beforeOffset(end)));
    ADMIN.deleteRecords(ends).all().get();
  }

  public static byte @Nullable [] bytes(@Nullable String text) {
    return text == null ? null : text.getBytes(UTF_8);
  }
}

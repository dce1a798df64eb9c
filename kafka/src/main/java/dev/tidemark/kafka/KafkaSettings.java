package dev.tidemark.kafka;

import dev.tidemark.avro.AvroRecords;
import dev.tidemark.avro.RegistrySettings;
import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import java.io.Serializable;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/** The user's client settings, with secrets still unresolved, and the clients made from them. */
public record KafkaSettings(Map<String, String> settings, @Nullable RegistrySettings registry)
    implements Serializable {
  private static final String PATIENCE_MILLIS = "15000";

  /** With no schema registry. */
  public KafkaSettings(Map<String, String> settings) {
    this(settings, null);
  }

  public AvroRecords avro() {
    return new AvroRecords(registry);
  }

  public static KafkaSettings of(String bootstrapServers) {
    return new KafkaSettings(Map.of("bootstrap.servers", bootstrapServers));
  }

  public KafkaSettings {
    if (!"read_committed".equals(settings.getOrDefault("isolation.level", "read_committed"))) {
      throw TidemarkException.refused(
          "kafka.isolation.level must be read_committed, or changes of aborted transactions would"
              + " reach the table. Remove the setting.");
    }
  }

  public String servers() {
    return settings.getOrDefault("bootstrap.servers", "");
  }

  /** For any client, with secrets resolved. */
  public Properties properties() {
    Properties properties = new Properties();
    properties.putAll(Secrets.resolve(settings));
    return properties;
  }

  /** Reads committed records only, and fails rather than jump over records that have expired. */
  public Properties consumerProperties() {
    Properties properties = properties();
    properties.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    properties.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    properties.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false");
    properties.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, "false");
    properties.putIfAbsent(ConsumerConfig.RECEIVE_BUFFER_CONFIG, "-1");
    properties.putIfAbsent(ConsumerConfig.ENABLE_METRICS_PUSH_CONFIG, "false");
    return properties;
  }

  public Admin admin() {
    Properties properties = properties();
    properties.putIfAbsent(AdminClientConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, PATIENCE_MILLIS);
    properties.putIfAbsent(AdminClientConfig.REQUEST_TIMEOUT_MS_CONFIG, PATIENCE_MILLIS);
    return create(() -> Admin.create(properties));
  }

  /** A consumer outside any group, for reading given ranges. */
  public KafkaConsumer<byte[], byte[]> consumer() {
    return consumer(Map.of(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, "20"));
  }

  /** One that looks at single records, and waits neither for more nor for a transaction's end. */
  KafkaConsumer<byte[], byte[]> probe() {
    return consumer(
        Map.of(
            ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, "0",
            ConsumerConfig.MAX_PARTITION_FETCH_BYTES_CONFIG, "1",
            ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_uncommitted"));
  }

  private KafkaConsumer<byte[], byte[]> consumer(Map<String, String> own) {
    Properties properties = consumerProperties();
    properties.remove(ConsumerConfig.GROUP_ID_CONFIG);
    properties.putAll(own);
    properties.putIfAbsent(ConsumerConfig.DEFAULT_API_TIMEOUT_MS_CONFIG, PATIENCE_MILLIS);
    return create(
        () ->
            new KafkaConsumer<>(properties, new ByteArrayDeserializer(), new PollLimit.Arrays()) {
              @Override
              public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
                PollLimit.reset();
                return super.poll(timeout);
              }
            });
  }

  public KafkaProducer<byte[], byte[]> producer() {
    Properties properties = properties();
    properties.putIfAbsent(ProducerConfig.LINGER_MS_CONFIG, "20");
    properties.putIfAbsent(ProducerConfig.BATCH_SIZE_CONFIG, "524288");
    properties.putIfAbsent(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, String.valueOf(16 << 20));
    return create(
        () ->
            new KafkaProducer<>(properties, new ByteArraySerializer(), new ByteArraySerializer()));
  }

  private <T> T create(Supplier<T> client) {
    try {
      return client.get();
    } catch (KafkaException e) {
      throw new KafkaProblem(this, e);
    }
  }
}

package dev.tidemark.stack;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Change events for the tests that need a topic but no database. */
final class Invoices {
  private static final AtomicLong POSITION = new AtomicLong();
  private static final String EVENT =
      """
      {"op": "%s", "before": %s, "after": %s, "ts_ms": %d,
       "source": {"connector": "postgresql", "lsn": %d, "ts_ms": %d}}
      """;

  private final Map<String, Object> client;
  private final String topic;

  /** Creates the topic. */
  Invoices(Map<String, String> clientSettings, String topic) throws Exception {
    this.client = new HashMap<>(clientSettings);
    this.topic = topic;
    try (Admin admin = Admin.create(client)) {
      admin.createTopics(List.of(new NewTopic(topic, 2, (short) 1))).all().get();
    }
  }

  static Map<String, Object> row(String key, String country) {
    return Map.of("InvoiceNo", key, "Country", country);
  }

  Invoices upsert(String key, String country) throws Exception {
    return send(key, event("u", null, row(key, country)));
  }

  Invoices delete(String key) throws Exception {
    return send(key, event("d", Map.of("InvoiceNo", key), null));
  }

  Invoices send(String key, String value) throws Exception {
    try (Producer<String, String> producer = producer(client)) {
      producer.send(record(key, value)).get();
    }
    return this;
  }

  /** Writes an event in a Kafka transaction that is then aborted. */
  Invoices abortedUpsert(String key, String country) throws Exception {
    Map<String, Object> transactional = new HashMap<>(client);
    transactional.put("transactional.id", topic);
    try (Producer<String, String> producer = producer(transactional)) {
      producer.initTransactions();
      producer.beginTransaction();
      producer.send(record(key, event("u", null, row(key, country)))).get();
      producer.abortTransaction();
    }
    return this;
  }

  private ProducerRecord<String, String> record(String key, String value) throws IOException {
    return new ProducerRecord<>(
        topic, Http.JSON.writeValueAsString(Map.of("InvoiceNo", key)), value);
  }

  private static String event(String op, Object before, Object after) throws IOException {
    long now = System.currentTimeMillis();
    return EVENT.formatted(
        op,
        Http.JSON.writeValueAsString(before),
        Http.JSON.writeValueAsString(after),
        now,
        POSITION.incrementAndGet(),
        now);
  }

  private static Producer<String, String> producer(Map<String, Object> settings) {
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }
}

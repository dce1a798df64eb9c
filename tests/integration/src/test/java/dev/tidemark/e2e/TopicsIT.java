package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.Topics;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Test;

class TopicsIT {
  /** So many that the broker lists the topic well before it leads them all. */
  private static final int PARTITIONS = 100;

  @Test
  void aNewTopicTakesItsFirstRecordsWithoutARetry() throws Exception {
    KafkaSettings oneTry =
        new KafkaSettings(Map.of("bootstrap.servers", TestKafka.servers(), "retries", "0"));
    try (Topics topics = new Topics(TestKafka.SETTINGS);
        Sender sender = new Sender(oneTry)) {
      topics.create("wide", PARTITIONS);
      for (int partition = 0; partition < PARTITIONS; partition++) {
        sender.send(new ProducerRecord<>("wide", partition, null, new byte[1]));
      }
      assertThat(sender.flush()).isEqualTo(PARTITIONS);
    } finally {
      TestKafka.ADMIN.deleteTopics(List.of("wide")).all().get();
    }
  }
}

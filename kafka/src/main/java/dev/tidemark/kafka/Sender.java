package dev.tidemark.kafka;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** A producer whose first failure is not lost. */
public final class Sender implements AutoCloseable {
  private final KafkaSettings kafka;
  private final KafkaProducer<byte[], byte[]> producer;
  private final AtomicReference<@Nullable Exception> failure = new AtomicReference<>();
  private long sent;

  public Sender(KafkaSettings kafka) {
    this.kafka = kafka;
    this.producer = kafka.producer();
  }

  @SuppressWarnings("FutureReturnValueIgnored")
  public void send(ProducerRecord<byte[], byte[]> record) {
    producer.send(
        record,
        (written, error) -> {
          if (error != null) {
            failure.compareAndSet(null, error);
          }
        });
    sent++;
    check();
  }

  /** Waits until the broker has everything, and returns how many records were sent in all. */
  public long flush() {
    producer.flush();
    check();
    return sent;
  }

  private void check() {
    Exception error = failure.get();
    if (error != null) {
      throw new KafkaProblem(kafka, error);
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}

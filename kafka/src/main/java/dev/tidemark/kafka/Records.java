package dev.tidemark.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.avro.AvroRecords;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.Origin;
import dev.tidemark.decode.RawRecord;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/** Kafka's records as the decoder takes them, and copies that remember their original. */
public final class Records {
  /** On a copy: format 1, then the original's offset and timestamp, as two big-endian longs. */
  public static final String ORIGIN_HEADER = "tidemark.origin";

  /**
   * On the last record of a published file: the time of its changes, and the table properties that
   * remember it, with spaces between.
   */
  public static final String FILE_HEADER = "tidemark.file";

  private static final Pattern FILE =
      Pattern.compile(
          "\\d{4}-\\d\\d-\\d\\dT[\\d:.]+Z( tidemark\\.(file|rows)\\.\\p{XDigit}{32}){1,2}"
              + "( tidemark\\.version-column\\.[\\w.*+%-]{1,2000})?");
  private static final int ORIGIN_BYTES = 1 + 2 * Long.BYTES;

  private final AvroRecords avro;
  private final DebeziumEvent event = new DebeziumEvent();

  /** For the records of one topic. */
  public Records(AvroRecords avro) {
    this.avro = avro;
  }

  /** A copy arrives as its original did, so it can never win a tie or be rejected a second time. */
  public RawRecord raw(Origin origin, ConsumerRecord<?, ?> record) {
    long offset = record.offset();
    long timestamp = record.timestamp();
    ByteBuffer original = original(record);
    if (original != null) {
      offset = original.getLong(1);
      timestamp = original.getLong(1 + Long.BYTES);
    }
    AvroRecords.Parts parts = inAvro(record, avro);
    event.of(view(record.key()), parts.key(), view(record.value()), parts.value());
    return new RawRecord(origin, offset, offset, timestamp * 1000, event, parts.problem());
  }

  public static AvroRecords.Parts inAvro(ConsumerRecord<?, ?> record, AvroRecords avro) {
    return avro.read(record.topic(), view(record.key()), view(record.value()), record.headers());
  }

  private static @Nullable ByteBuffer view(@Nullable Object bytes) {
    return bytes instanceof byte[] array ? ByteBuffer.wrap(array) : (ByteBuffer) bytes;
  }

  /** The properties that remember a file, if this is its last record. */
  public static Map<String, String> filesEndedBy(ConsumerRecord<?, ?> record) {
    Header header = record.headers().lastHeader(FILE_HEADER);
    String text = header == null || header.value() == null ? "" : new String(header.value(), UTF_8);
    return text.isEmpty() || !FILE.matcher(text).matches()
        ? Map.of()
        : Stream.of(text.split(" "))
            .skip(1)
            .distinct()
            .collect(
                Collectors.toMap(name -> name, name -> StringUtils.substringBefore(text, ' ')));
  }

  public static boolean isCopy(ConsumerRecord<byte[], byte[]> record) {
    return original(record) != null;
  }

  public static ProducerRecord<byte[], byte[]> copy(ConsumerRecord<byte[], byte[]> record) {
    ProducerRecord<byte[], byte[]> copy =
        new ProducerRecord<>(
            record.topic(), record.partition(), record.key(), record.value(), record.headers());
    copy.headers()
        .add(
            ORIGIN_HEADER,
            ByteBuffer.allocate(ORIGIN_BYTES)
                .put((byte) 1)
                .putLong(record.offset())
                .putLong(record.timestamp())
                .array());
    return copy;
  }

  private static @Nullable ByteBuffer original(ConsumerRecord<?, ?> record) {
    Header header = record.headers().lastHeader(ORIGIN_HEADER);
    byte[] value = header == null ? null : header.value();
    return value != null && value.length == ORIGIN_BYTES && value[0] == 1
        ? ByteBuffer.wrap(value)
        : null;
  }
}

package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.tidemark.avro.AvroReader;
import dev.tidemark.avro.ConnectTypes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.iceberg.shaded.org.apache.avro.AvroRuntimeException;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericArray;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericData;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericEnumSymbol;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericFixed;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericRecord;
import org.apache.iceberg.shaded.org.apache.avro.io.Decoder;
import org.apache.iceberg.shaded.org.apache.avro.io.DecoderFactory;
import org.jspecify.annotations.Nullable;

/** The reference reading of Avro's values: by the library's own reader, and not by the job's. */
final class ReferenceAvro extends GenericDatumReader<Object> {
  /** Stands for what cannot be read. */
  static final byte[] NOT_JSON = {'{'};

  private static final GenericData DATA = new GenericData().setFastReaderEnabled(false);

  /** A hashed column has the hash of a double's shortest digits. */
  private static final ObjectMapper JSON =
      JsonMapper.builder().enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER).build();

  private ReferenceAvro(Schema schema) {
    super(schema, schema, DATA);
  }

  /** As Kafka's JsonConverter would have written it; {@code sent} itself if it is no Avro. */
  static byte @Nullable [] asJson(@Nullable AvroReader avro, byte @Nullable [] sent) {
    if (avro == null) {
      return sent;
    }
    try {
      return avro.withSchema(payload(avro.schema(), avro.data()));
    } catch (IOException | AvroRuntimeException e) {
      return NOT_JSON;
    }
  }

  static byte[] payload(Schema schema, byte[] data) throws IOException {
    Decoder in = DecoderFactory.get().binaryDecoder(data, null);
    return JSON.writeValueAsBytes(plain(new ReferenceAvro(schema).read(null, in)));
  }

  @Override
  protected Object newMap(@Nullable Object old, int size) {
    return new LinkedHashMap<>();
  }

  /** The library would replace what is not UTF-8. */
  @Override
  protected Object readString(@Nullable Object old, Schema expected, Decoder in)
      throws IOException {
    var text = in.readString(null);
    return UTF_8
        .newDecoder()
        .decode(ByteBuffer.wrap(text.getBytes(), 0, text.getByteLength()))
        .toString();
  }

  private static @Nullable Object plain(@Nullable Object value) {
    if (value instanceof GenericRecord record) {
      Map<String, @Nullable Object> fields = new LinkedHashMap<>();
      Schema type = record.getSchema();
      type.getFields().forEach(field -> fields.put(field.name(), plain(record.get(field.pos()))));
      return fields;
    }
    if (value instanceof GenericArray<?> list) {
      boolean pairs = ConnectTypes.isMap(list.getSchema());
      return list.stream()
          .map(ReferenceAvro::plain)
          .map(item -> pairs && item instanceof Map<?, ?> entry ? entry.values() : item)
          .toList();
    }
    if (value instanceof Map<?, ?> map) {
      Map<Object, @Nullable Object> entries = new LinkedHashMap<>();
      map.forEach((key, entry) -> entries.put(key, plain(entry)));
      return entries;
    }
    return value instanceof GenericFixed fixed
        ? fixed.bytes()
        : value instanceof GenericEnumSymbol<?> ? value.toString() : value;
  }
}

package dev.tidemark.json;

import dev.tidemark.event.Image;
import dev.tidemark.event.MemberNames;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.ValueTape;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iceberg.util.ByteBuffers;

/**
 * A key or a value, with or without the schema wrapper. The schema is most of a record and seldom
 * changes, so one that was seen before is recognised by its bytes and not parsed again.
 */
public final class JsonDocument implements Document {
  private static final MemberNames WRAPPER = new MemberNames(List.of("schema", "payload"));
  private static final int REMEMBERED = 8;

  private final JsonTape json = new JsonTape();

  private final int[] members = new int[2];
  private final List<Known> known = new ArrayList<>();
  private ByteBuffer bytes = ByteBuffer.allocate(0);

  /**
   * @param bytes up to the end of the schema if that is the first member; else the schema alone
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record Known(byte[] bytes, boolean leads, SourceType type) {}

  /** Becomes the document of these bytes, which have an array. */
  public JsonDocument of(ByteBuffer text) {
    bytes = text;
    return this;
  }

  @Override
  public byte[] json() {
    return ByteBuffers.toByteArray(bytes);
  }

  @Override
  public Image read() {
    int from = bytes.arrayOffset() + bytes.position();
    for (Known schema : known) {
      int length = schema.bytes.length;
      if (schema.leads
          && bytes.remaining() > length
          && Arrays.equals(bytes.array(), from, from + length, schema.bytes, 0, length)) {
        int others = json.find(WRAPPER, json.parse(bytes, length), members);
        if (others == 0 && members[0] == JsonTape.MISSING && members[1] != JsonTape.MISSING) {
          return new Image(json, members[1], schema.type);
        }
      }
    }
    int root = json.parse(bytes, 0);
    if (json.find(WRAPPER, root, members) > 0 || members[1] == JsonTape.MISSING) {
      return new Image(json, root, SourceType.BARE);
    }
    int schema = members[0];
    return new Image(
        json, members[1], schema(json, schema, schema == json.valueOf(json.first(root))));
  }

  /** Reads a schema that stands further inside any document. */
  public SourceType innerSchema(ValueTape tape, int schema) {
    return schema(tape, schema, false);
  }

  private SourceType schema(ValueTape tape, int schema, boolean leads) {
    if (tape.isNull(schema)) {
      return SourceType.BARE;
    }
    byte[] text = leads ? Arrays.copyOf(json.bytes(), json.end(schema)) : tape.json(schema);
    for (Known seen : known) {
      if (Arrays.equals(seen.bytes, text)) {
        return seen.type;
      }
    }
    SourceType read = ConnectSchemaReader.read(tape.json(schema));
    if (known.size() == REMEMBERED) {
      known.remove(REMEMBERED - 1);
    }
    known.add(0, new Known(text, leads, read));
    return read;
  }
}

package dev.tidemark.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Utf8;
import dev.tidemark.event.Image;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.TypedTape.Name;
import dev.tidemark.event.ValueTape;
import dev.tidemark.json.ConnectSchemaReader;
import dev.tidemark.json.Document;
import dev.tidemark.mirror.Learned;
import java.util.Arrays;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Reads the Avro data of one schema onto a tape. It makes no object for a value. */
public final class AvroReader implements Document {
  private final Schema schema;
  private final TypedTape tape;
  private final Set<String> seen;
  private final Node root;
  private final byte[] connectSchema;
  private @Nullable Image image;
  private ByteReader data = new ByteReader(new byte[0]);
  private boolean validText;

  /** What a record's fields are. */
  private enum Level {
    ENVELOPE,
    ROW,
    OTHER
  }

  /**
   * A schema, laid out for reading.
   *
   * @param names a record's fields; null for a map's entry, which is a pair
   * @param given for a field that allows null and has a default
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record Node(
      Schema.Type type,
      Schema schema,
      Name @Nullable [] names,
      Node[] children,
      @Nullable Default given) {}

  /**
   * @param encoded null if it does not fit its type, so that any value may be it
   * @param property what is seen when the field has it; null unless that is a column
   */
  @SuppressWarnings("ArrayRecordComponent")
  private record Default(int nullBranch, byte @Nullable [] encoded, @Nullable String property) {}

  /** It adds to {@code seen} what a record shows of how its converter treats nulls. */
  AvroReader(Schema schema, TypedTape tape, Set<String> seen) {
    this.schema = schema;
    this.tape = tape;
    this.seen = seen;
    connectSchema = ConnectTypes.of(schema, 0).toString().getBytes(UTF_8);
    Schema type = ConnectTypes.valueOf(schema);
    boolean enveloped =
        type.getType() == Schema.Type.RECORD
            && type.getField("after") != null
            && type.getField("op") != null;
    root = node(schema, enveloped ? Level.ENVELOPE : Level.ROW, null);
  }

  /** Text columns have stored nested values with these escapes. */
  static TypedTape newTape() {
    return new TypedTape(code -> "\\u" + HexFormat.of().toHexDigits((short) code));
  }

  /** One value as JSON, without its schema. */
  static String jsonOf(Schema type, byte[] encoded) {
    AvroReader reader = new AvroReader(type, newTape(), new HashSet<>());
    return new String(reader.of(new ByteReader(encoded)).tape.json(ValueTape.ROOT), UTF_8);
  }

  /** Becomes the document of this data, until its tape is written again. */
  AvroReader of(ByteReader in) {
    tape.clear();
    data = in.copy();
    validText = true;
    try {
      copy(root, in);
      require(in.position() == in.end());
    } catch (IndexOutOfBoundsException e) {
      require(false);
    }
    return this;
  }

  @Override
  public Image read() {
    if (!validText) {
      throw new BadRecordException("The record has text that is not UTF-8.");
    }
    if (image == null) {
      image = new Image(tape, ValueTape.ROOT, ConnectSchemaReader.read(connectSchema));
    }
    return image;
  }

  @Override
  public byte[] json() {
    return withSchema(tape.json(ValueTape.ROOT));
  }

  public Schema schema() {
    return schema;
  }

  /** The Avro that was read. */
  public byte[] data() {
    return data.remaining();
  }

  /** Puts JSON into JsonConverter's wrapper, behind this schema. */
  public byte[] withSchema(byte[] payload) {
    return ArrayUtils.addAll(
        ("{\"schema\":" + new String(connectSchema, UTF_8) + ",\"payload\":").getBytes(UTF_8),
        ArrayUtils.add(payload, (byte) '}'));
  }

  private static Node node(Schema schema, Level level, @Nullable Default given) {
    Stream<Node> children =
        switch (schema.getType()) {
          case RECORD -> schema.getFields().stream().map(field -> field(field, level));
          case UNION -> schema.getTypes().stream().map(branch -> node(branch, level, null));
          case MAP ->
              Stream.of(node(Schema.create(Schema.Type.STRING)), node(schema.getValueType()));
          case ARRAY ->
              Stream.of(
                  ConnectTypes.isMap(schema)
                      ? pair(schema.getElementType())
                      : node(schema.getElementType()));
          default -> Stream.of();
        };
    return new Node(
        schema.getType(),
        schema,
        schema.getType() == Schema.Type.RECORD
            ? schema.getFields().stream().map(field -> new Name(field.name())).toArray(Name[]::new)
            : null,
        children.toArray(Node[]::new),
        given);
  }

  private static Node node(Schema schema) {
    return node(schema, Level.OTHER, null);
  }

  private static Node pair(Schema entry) {
    Node[] both =
        entry.getFields().stream().map(field -> node(field.schema())).toArray(Node[]::new);
    return new Node(Schema.Type.RECORD, entry, null, both, null);
  }

  private static Node field(Schema.Field field, Level level) {
    Schema type = field.schema();
    boolean isRow = level == Level.ENVELOPE && field.name().equals("after");
    // A transformation adds the fields whose names start so.
    boolean isColumn = level == Level.ROW && !field.name().startsWith("__");
    return node(
        type,
        isRow ? Level.ROW : Level.OTHER,
        type.isUnion() && type.isNullable() && FieldDefault.exists(field)
            ? new Default(
                type.getIndexNamed(Schema.Type.NULL.getName()),
                FieldDefault.encoded(field),
                isColumn ? Learned.AVRO_DEFAULT_SEEN.of(field.name()).name() : null)
            : null);
  }

  private void copy(Node node, ByteReader in) {
    switch (node.type) {
      case BOOLEAN -> tape.writeBoolean(in.readByte() != 0);
      case INT, LONG -> tape.writeLong(in.readSigned());
      case FLOAT ->
          tape.writeFloat(
              Float.intBitsToFloat(
                  in.readByte() | in.readByte() << 8 | in.readByte() << 16 | in.readByte() << 24));
      case DOUBLE -> tape.writeDouble(Double.longBitsToDouble(in.readFixed()));
      case STRING -> {
        int from = skip(in, in.readSigned());
        validText &= Utf8.isValid(in.array(), from, in.position());
        tape.writeString(in.array(), from, in.position());
      }
      case BYTES, FIXED -> {
        int from =
            skip(in, node.type == Schema.Type.FIXED ? node.schema.getFixedSize() : in.readSigned());
        tape.writeBytes(in.array(), from, in.position());
      }
      case ENUM -> tape.writeString(node.schema.getEnumSymbols().get((int) in.readSigned()));
      case UNION -> copyBranch(node, in);
      case RECORD -> copyRecord(node, in);
      case MAP, ARRAY -> copyItems(node, in);
      default -> tape.writeNull();
    }
  }

  private void copyBranch(Node union, ByteReader in) {
    int branch = (int) in.readSigned();
    int from = in.position();
    copy(union.children[branch], in);
    Default given = union.given;
    if (given != null && branch == given.nullBranch) {
      seen.add(Learned.AVRO_NULL_SEEN.name());
    } else if (given != null
        && given.property != null
        && (given.encoded == null
            || Arrays.equals(
                in.array(), from, in.position(), given.encoded, 0, given.encoded.length))) {
      seen.add(given.property);
    }
  }

  private void copyRecord(Node record, ByteReader in) {
    int container = record.names == null ? tape.beginArray() : tape.beginObject();
    for (int i = 0; i < record.children.length; i++) {
      if (record.names != null) {
        tape.name(record.names[i]);
      }
      copy(record.children[i], in);
    }
    tape.close(container);
  }

  /** Items come in blocks. A negative count is followed by the block's size. */
  private void copyItems(Node node, ByteReader in) {
    int container = node.type == Schema.Type.MAP ? tape.beginObject() : tape.beginArray();
    for (long count = in.readSigned(); count != 0; count = in.readSigned()) {
      if (count < 0) {
        in.readSigned();
      }
      for (long left = Math.abs(count); left > 0; left--) {
        require(in.position() <= in.end());
        for (Node part : node.children) {
          copy(part, in);
        }
      }
    }
    tape.close(container);
  }

  /** Returns where the bytes start. */
  private static int skip(ByteReader in, long length) {
    require(length >= 0 && length <= in.end() - in.position());
    in.skip((int) length);
    return in.position() - (int) length;
  }

  private static void require(boolean fits) {
    if (!fits) {
      throw new BadRecordException(
          "The record does not fit the Avro schema that it names. Check that --schema-registry is"
              + " the connector's.");
    }
  }
}

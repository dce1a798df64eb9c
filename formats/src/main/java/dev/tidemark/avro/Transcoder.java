package dev.tidemark.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Json;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.shaded.org.apache.avro.Schema;

/**
 * Writes the Avro data of one schema as JSON with its Connect schema. It makes no object for a
 * value.
 */
final class Transcoder {
  private static final byte[] NULL = "null".getBytes(UTF_8);
  private static final byte[] TRUE = "true".getBytes(UTF_8);
  private static final byte[] FALSE = "false".getBytes(UTF_8);

  private final JsonOutput out;
  private final Step root;
  private final Set<String> seen;

  /** What a record's fields are. */
  private enum Level {
    ENVELOPE,
    ROW,
    OTHER
  }

  private interface Step {
    void copy(ByteReader in);
  }

  /** It adds to {@code seen} what a record shows of how its converter treats nulls. */
  Transcoder(Schema schema, Set<String> seen) {
    this(schema, "{\"schema\":" + ConnectTypes.of(schema, 0) + ",\"payload\":", seen);
  }

  private Transcoder(Schema schema, String head, Set<String> seen) {
    this.seen = seen;
    Schema type = ConnectTypes.valueOf(schema);
    Schema.Field after = type.getType() == Schema.Type.RECORD ? type.getField("after") : null;
    boolean enveloped = after != null && type.getField("op") != null;
    out = new JsonOutput(head.getBytes(UTF_8));
    root = step(schema, enveloped ? Level.ENVELOPE : Level.ROW);
  }

  /** One value as JSON, without its schema. */
  static String jsonOf(Schema type, byte[] encoded) {
    Transcoder plain = new Transcoder(type, "", new HashSet<>());
    plain.root.copy(new ByteReader(encoded));
    return UTF_8.decode(plain.out.view()).toString();
  }

  /** The result is valid until the next call. */
  ByteBuffer toJson(ByteReader in) {
    out.begin();
    try {
      root.copy(in);
      require(in.position() == in.end());
    } catch (IndexOutOfBoundsException e) {
      require(false);
    }
    out.raw('}');
    return out.view();
  }

  private Step step(Schema schema) {
    return step(schema, Level.OTHER);
  }

  private Step step(Schema schema, Level level) {
    return switch (schema.getType()) {
      case NULL -> in -> out.raw(NULL);
      case BOOLEAN -> in -> out.raw(in.readByte() == 0 ? FALSE : TRUE);
      case INT, LONG -> in -> out.number(in.readSigned());
      case FLOAT ->
          in -> {
            float value =
                Float.intBitsToFloat(
                    in.readByte() | in.readByte() << 8 | in.readByte() << 16 | in.readByte() << 24);
            out.number(NumberOutput.toString(value, true), Float.isFinite(value));
          };
      case DOUBLE -> in -> out.number(Double.longBitsToDouble(in.readFixed()));
      case STRING -> in -> out.string(block(in, in.readSigned()));
      case BYTES -> in -> base64(block(in, in.readSigned()));
      case FIXED -> in -> base64(block(in, schema.getFixedSize()));
      case ENUM ->
          choice(
              schema.getEnumSymbols().stream()
                  .map(symbol -> Json.write(symbol).getBytes(UTF_8))
                  .<Step>map(text -> in -> out.raw(text))
                  .toArray(Step[]::new));
      case UNION ->
          choice(
              schema.getTypes().stream().map(branch -> step(branch, level)).toArray(Step[]::new));
      case RECORD -> record(schema.getFields(), level);
      case MAP ->
          repeated(
              '{',
              pair(step(Schema.create(Schema.Type.STRING)), ':', step(schema.getValueType())),
              '}');
      case ARRAY ->
          repeated(
              '[',
              ConnectTypes.isMap(schema)
                  ? entry(schema.getElementType().getFields())
                  : step(schema.getElementType()),
              ']');
    };
  }

  private static Step choice(Step[] branches) {
    return in -> branches[(int) in.readSigned()].copy(in);
  }

  private Step field(Schema.Field field, Level level) {
    boolean isRow = level == Level.ENVELOPE && field.name().equals("after");
    Step value = step(field.schema(), isRow ? Level.ROW : Level.OTHER);
    if (!field.schema().isUnion() || !field.schema().isNullable() || !FieldDefault.exists(field)) {
      return value;
    }
    int ofNull = field.schema().getIndexNamed(Schema.Type.NULL.getName());
    byte[] encoded = FieldDefault.encoded(field);
    // A transformation adds the fields whose names start so.
    boolean isColumn = level == Level.ROW && !field.name().startsWith("__");
    String property = AvroRecords.DEFAULT_SEEN + field.name();
    return in -> {
      int from = in.position();
      value.copy(in);
      // One byte names the branch, as twice its number.
      if (in.array()[from] == 2 * ofNull) {
        seen.add(AvroRecords.NULL_SEEN);
      } else if (isColumn
          && (encoded == null
              || Arrays.equals(in.array(), from + 1, in.position(), encoded, 0, encoded.length))) {
        seen.add(property);
      }
    };
  }

  private Step record(List<Schema.Field> fields, Level level) {
    Step[] values = fields.stream().map(field -> field(field, level)).toArray(Step[]::new);
    byte[][] names =
        fields.stream()
            .map(
                field ->
                    ((field.pos() == 0 ? "" : ",") + Json.write(field.name()) + ":")
                        .getBytes(UTF_8))
            .toArray(byte[][]::new);
    return in -> {
      out.raw('{');
      for (int i = 0; i < values.length; i++) {
        out.raw(names[i]);
        values[i].copy(in);
      }
      out.raw('}');
    };
  }

  private Step entry(List<Schema.Field> fields) {
    Step both = pair(step(fields.get(0).schema()), ',', step(fields.get(1).schema()));
    return in -> {
      out.raw('[');
      both.copy(in);
      out.raw(']');
    };
  }

  private Step pair(Step key, char between, Step value) {
    return in -> {
      key.copy(in);
      out.raw(between);
      value.copy(in);
    };
  }

  /** Items come in blocks. A negative count is followed by the block's size. */
  private Step repeated(char open, Step item, char close) {
    return in -> {
      out.raw(open);
      boolean first = true;
      for (long count = in.readSigned(); count != 0; count = in.readSigned()) {
        if (count < 0) {
          in.readSigned();
        }
        for (long left = Math.abs(count); left > 0; left--) {
          require(in.position() <= in.end());
          if (!first) {
            out.raw(',');
          }
          first = false;
          item.copy(in);
        }
      }
      out.raw(close);
    };
  }

  private void base64(ByteReader bytes) {
    out.raw('"');
    out.raw(Base64.getEncoder().encode(bytes.remaining()));
    out.raw('"');
  }

  private static ByteReader block(ByteReader in, long length) {
    require(length >= 0 && length <= in.end() - in.position());
    in.skip((int) length);
    return new ByteReader(in.array(), in.position() - (int) length, in.position());
  }

  private static void require(boolean fits) {
    if (!fits) {
      throw new BadRecordException(
          "The record does not fit the Avro schema that it names. Check that --schema-registry is"
              + " the connector's.");
    }
  }
}

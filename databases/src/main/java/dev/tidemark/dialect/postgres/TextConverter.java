package dev.tidemark.dialect.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tidemark.event.TypedTape;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Decimal;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.jspecify.annotations.Nullable;

/**
 * Makes typed values of PostgreSQL's text for one type, which is the same in the log and in a load
 * under {@link ReadSettings}. Its parts throw {@link ArithmeticException} or {@link
 * IllegalArgumentException} for a value that the schema cannot hold. For one thread.
 */
final class TextConverter {
  private static final byte[] NULL = "NULL".getBytes(UTF_8);

  enum Kind {
    TEXT,
    BOOLEAN,
    WHOLE,
    FLOAT,
    DOUBLE,
    /** A float or double that keeps PostgreSQL's spelling. */
    SPELLED_REAL,
    DECIMAL,
    /** A decimal whose values each have a scale of their own. */
    NUMERIC,
    MONEY,
    DATE,
    TIME,
    TIME_MILLIS,
    TIMETZ,
    TIMESTAMP,
    TIMESTAMPTZ,
    INTERVAL,
    ISO_INTERVAL,
    BYTES,
    BIT,
    BITS,
    POINT,
    GEOMETRY,
    HSTORE,
    HSTORE_JSON,
    VECTOR,
    SPARSE_VECTOR,
    ARRAY
  }

  private final Kind kind;
  private final Schema schema;
  private final int scale;
  private final NumberText numbers = new NumberText();
  private final TimeText times = new TimeText();
  private @Nullable TextConverter element;
  private char delimiter;
  private @Nullable Supplier<MoneyFormat> money;

  private TextConverter(Kind kind, SchemaBuilder schema) {
    this.kind = kind;
    this.schema = schema.optional().build();
    scale =
        Decimal.LOGICAL_NAME.equals(schema.name())
            ? Integer.parseInt(schema.parameters().get(Decimal.SCALE_FIELD))
            : 0;
  }

  static TextConverter of(Kind kind, SchemaBuilder schema) {
    return new TextConverter(kind, schema);
  }

  static TextConverter list(Kind kind, TextConverter element, char delimiter) {
    TextConverter list = new TextConverter(kind, SchemaBuilder.array(element.schema));
    list.element = element;
    list.delimiter = delimiter;
    return list;
  }

  static TextConverter money(SchemaBuilder schema, Supplier<MoneyFormat> format) {
    TextConverter converter = new TextConverter(Kind.MONEY, schema);
    converter.money = format;
    return converter;
  }

  Kind kind() {
    return kind;
  }

  Schema schema() {
    return schema;
  }

  /** A time loses its zone, and some encodings have two codes for one character. */
  boolean isLossy(ServerEncoding encoding) {
    return element != null
        ? element.isLossy(encoding)
        : kind == Kind.TIMETZ || (kind == Kind.TEXT && !encoding.name().equals("UTF8"));
  }

  /** Writes one value, of which this range holds the text in UTF-8. */
  void write(byte[] text, int from, int to, TypedTape tape) {
    int value = tape.position();
    try {
      writeExactly(text, from, to, tape);
    } catch (ArithmeticException | IllegalArgumentException unfit) {
      tape.rewind(value);
      tape.writeUnfit(string(text, from, to));
    }
  }

  private void writeExactly(byte[] text, int from, int to, TypedTape tape) {
    switch (kind) {
      case TEXT -> tape.writeString(text, from, to);
      case BOOLEAN -> tape.writeBoolean(text[from] == 't');
      case WHOLE -> tape.writeLong(NumberText.whole(text, from, to));
      case FLOAT -> tape.writeFloat(numbers.toFloat(text, from, to));
      case DOUBLE -> tape.writeDouble(numbers.toDouble(text, from, to));
      case SPELLED_REAL -> NumberText.writeSpelled(string(text, from, to), tape);
      case DECIMAL -> numbers.writeUnscaled(text, from, to, scale, tape);
      case NUMERIC -> numbers.writeWithScale(text, from, to, tape);
      case MONEY ->
          NumberText.writeUnscaled(
              requireNonNull(money)
                  .get()
                  .read(string(text, from, to))
                  .setScale(scale, RoundingMode.UNNECESSARY),
              tape);
      case DATE -> tape.writeLong(times.of(text, from, to).date());
      case TIME -> tape.writeLong(times.of(text, from, to).time());
      case TIME_MILLIS -> tape.writeLong(times.of(text, from, to).time() / 1000);
      case TIMETZ -> tape.writeString(times.of(text, from, to).timeInUtc());
      case TIMESTAMP -> tape.writeLong(times.of(text, from, to).timestamp());
      case TIMESTAMPTZ -> times.of(text, from, to).writeInstant(tape);
      case INTERVAL -> tape.writeLong(times.of(text, from, to).interval().toMicros());
      case ISO_INTERVAL -> tape.writeString(times.of(text, from, to).interval().toIso());
      case BYTES -> StructuredText.writeBytes(text, from, to, tape);
      case BIT -> {
        require(to == from + 1);
        tape.writeBoolean(text[from] == '1');
      }
      case BITS -> StructuredText.writeBits(text, from, to, tape);
      case POINT -> StructuredText.writePoint(string(text, from, to), tape);
      case GEOMETRY -> StructuredText.writeGeometry(string(text, from, to), tape);
      case HSTORE -> StructuredText.writeHstore(string(text, from, to), tape);
      case HSTORE_JSON -> StructuredText.writeHstoreAsJson(string(text, from, to), tape);
      case SPARSE_VECTOR -> StructuredText.writeSparseVector(string(text, from, to), tape);
      case VECTOR -> writeElements(text, from + 1, to - 1, tape);
      case ARRAY -> {
        // Bounds come first unless they start at 1, and each further dimension has a brace.
        require(text[from] == '{' && text[from + 1] != '{');
        writeElements(text, from + 1, to - 1, tape);
      }
    }
  }

  private void writeElements(byte[] text, int from, int to, TypedTape tape) {
    TextConverter converter = requireNonNull(element);
    int list = tape.beginArray();
    byte[] unquoted = null;
    for (int at = from; at < to; at++) {
      int start = at;
      if (text[at] == '"') {
        unquoted = unquoted == null ? new byte[to - at] : unquoted;
        int length = 0;
        while (text[++at] != '"') {
          unquoted[length++] = text[text[at] == '\\' ? ++at : at];
        }
        at++;
        converter.writeExactly(unquoted, 0, length, tape);
        continue;
      }
      while (at < to && text[at] != delimiter) {
        at++;
      }
      if (Arrays.equals(text, start, at, NULL, 0, NULL.length)) {
        tape.writeNull();
      } else {
        converter.writeExactly(text, start, at, tape);
      }
    }
    tape.close(list);
  }

  static String string(byte[] text, int from, int to) {
    return new String(text, from, to - from, UTF_8);
  }

  static void require(boolean fits) {
    if (!fits) {
      throw new IllegalArgumentException("The schema cannot hold the value");
    }
  }
}

package dev.tidemark.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.fasterxml.jackson.core.io.NumberOutput;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Json;
import dev.tidemark.common.Limits;
import io.debezium.relational.RelationalDatabaseConnectorConfig;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A tape that a format writes its values to, in order. Past {@link Limits}, a write throws {@link
 * BadRecordException}.
 */
public final class TypedTape extends ValueTape {
  /** These hold their value in the entry, where the others hold a range of the text. */
  private static final int LONG = INTEGER | 8;

  private static final int DOUBLE = FRACTION | 8;
  private static final int FLOAT = FRACTION | 16;

  /** Its range holds bytes and not text. */
  private static final int BYTES = STRING | 8;

  /** It holds a place in {@link #names}. */
  private static final int NAME = STRING | 16;

  private static final int UNCHANGED = STRING | 24;
  private static final int UNFIT = STRING | 32;

  /** How Debezium spells an unchanged value, and so how a reject does. */
  private static final byte[] PLACEHOLDER =
      RelationalDatabaseConnectorConfig.DEFAULT_UNAVAILABLE_VALUE_PLACEHOLDER.getBytes(UTF_8);

  private static final int KEPT_BYTES = 1 << 20;

  private final IntFunction<String> escapes;

  /** The texts of the containers that were copied, whose spelling only their own tape knows. */
  private final List<Supplier<byte[]>> spellings = new ArrayList<>();

  private final byte[] digits = new byte[20];
  private final List<Name> names = new ArrayList<>();
  private int textSize;
  private int size = WIDTH;
  private int depth;

  /** A field's name, which is neither copied nor compared for each record. For one thread. */
  public static final class Name {
    private final byte[] utf8;
    private @Nullable MemberNames among;
    private int index;

    public Name(String name) {
      utf8 = name.getBytes(UTF_8);
    }
  }

  public TypedTape() {
    this(
        code ->
            new String(JsonStringEncoder.getInstance().quoteAsString(Character.toString(code))));
  }

  /** {@code escapes} spells a control character in the text of a container. */
  public TypedTape(IntFunction<String> escapes) {
    this.escapes = escapes;
  }

  public TypedTape clear() {
    if (text.length > KEPT_BYTES) {
      text = new byte[0];
    }
    textSize = 0;
    names.clear();
    spellings.clear();
    size = WIDTH;
    depth = 0;
    return this;
  }

  /** The value that will be written next. */
  public int position() {
    return size;
  }

  /** Returns the object. Names and their values follow, and then {@link #close}. */
  public int beginObject() {
    checkDepth(++depth);
    return add(OBJECT, 0, depth);
  }

  public int beginArray() {
    checkDepth(++depth);
    return add(ARRAY, 0, depth);
  }

  public void close(int container) {
    entries[container + 3] = size;
    depth--;
  }

  /** Takes back the value at this position, finished or not, and all that came after it. */
  public void rewind(int value) {
    if (value < size && kind(value) >= ARRAY) {
      depth = entries[value + 2] - 1;
    }
    size = value;
  }

  public TypedTape name(String name) {
    writeString(name);
    return this;
  }

  public TypedTape name(Name name) {
    add(NAME, names.size(), 0);
    names.add(name);
    return this;
  }

  public void writeNull() {
    add(NULL, 0, 0);
  }

  public void writeBoolean(boolean value) {
    add(value ? TRUE : FALSE, 0, 0);
  }

  public void writeLong(long value) {
    addBits(LONG, value);
  }

  /** One that is not finite becomes its name, which a column of floats or doubles takes. */
  public void writeDouble(double value) {
    addReal(DOUBLE, value);
  }

  public void writeFloat(float value) {
    addReal(FLOAT, value);
  }

  /** A number of any size, which keeps its digits. They are spelled as in JSON. */
  public void writeNumber(String number) {
    byte[] ascii = number.getBytes(UTF_8);
    addRange(
        StringUtils.containsAny(number, '.', 'e', 'E') ? FRACTION : INTEGER,
        ascii,
        0,
        ascii.length);
  }

  public void writeString(String value) {
    byte[] utf8 = value.getBytes(UTF_8);
    writeString(utf8, 0, utf8.length);
  }

  /** The caller makes sure that it is UTF-8. */
  public void writeString(byte[] utf8, int from, int to) {
    addRange(STRING, utf8, from, to);
  }

  public void writeBytes(byte[] bytes, int from, int to) {
    addRange(BYTES, bytes, from, to);
  }

  public void writeUnchanged() {
    addRange(UNCHANGED, PLACEHOLDER, 0, PLACEHOLDER.length);
  }

  /** Only a column of text takes it. */
  public void writeUnfit(String databasesText) {
    byte[] utf8 = databasesText.getBytes(UTF_8);
    addRange(UNFIT, utf8, 0, utf8.length);
  }

  @Override
  public boolean isUnchanged(int value) {
    return entries[value] == UNCHANGED;
  }

  @Override
  public boolean isUnfit(int value) {
    return entries[value] == UNFIT;
  }

  public boolean isSame(int value, int other) {
    return entries[value] == entries[other]
        && (entries[value] == LONG
            ? bits(value) == bits(other)
            : Arrays.equals(utf8(value), utf8(other)));
  }

  /** Writes a value of another tape, which has to stay valid as long as this one. */
  public void copy(ValueTape other, int value) {
    int kind = other.kind(value);
    if (kind == ARRAY || kind == OBJECT) {
      spellings.add(() -> other.utf8(value));
      int container = kind == ARRAY ? beginArray() : beginObject();
      entries[container + 1] = spellings.size();
      for (int child = other.first(value); child < other.next(value); child = other.next(child)) {
        copy(other, child);
      }
      close(container);
    } else {
      byte[] utf8 = other.utf8(value);
      addRange(kind, utf8, 0, utf8.length);
    }
  }

  private void addReal(int kind, double value) {
    if (Double.isFinite(value)) {
      addBits(kind, Double.doubleToRawLongBits(value));
    } else {
      writeString(Double.toString(value));
    }
  }

  private void addBits(int kind, long bits) {
    add(kind, (int) (bits >>> Integer.SIZE), (int) bits);
  }

  private void addRange(int kind, byte[] source, int from, int to) {
    int length = to - from;
    if (length > text.length - textSize) {
      checkSize((long) textSize + length);
      text = Arrays.copyOf(text, Math.min(2 * (textSize + length), Limits.RECORD_BYTES));
    }
    System.arraycopy(source, from, text, textSize, length);
    add(kind, textSize, textSize + length);
    textSize += length;
  }

  private int add(int kind, int first, int second) {
    int at = size;
    if (at == entries.length) {
      entries = grown(entries);
    }
    size = at + WIDTH;
    entries[at] = kind;
    entries[at + 1] = first;
    entries[at + 2] = second;
    entries[at + 3] = size;
    return at;
  }

  private long bits(int value) {
    return (long) entries[value + 1] << Integer.SIZE | Integer.toUnsignedLong(entries[value + 2]);
  }

  @Override
  protected int indexOf(MemberNames wanted, int name, int guess) {
    if (entries[name] != NAME) {
      return super.indexOf(wanted, name, guess);
    }
    Name known = names.get(start(name));
    if (known.among != wanted) {
      known.index = super.indexOf(wanted, name, guess);
      known.among = wanted;
    }
    return known.index;
  }

  @Override
  public long toLong(int value) {
    return entries[value] == LONG ? bits(value) : Long.parseLong(text(value));
  }

  @Override
  public double toDouble(int value) {
    return switch (entries[value]) {
      case DOUBLE -> Double.longBitsToDouble(bits(value));
      case LONG -> (double) bits(value);
      default -> Double.parseDouble(text(value));
    };
  }

  @Override
  public float toFloat(int value) {
    return entries[value] == FLOAT
        ? (float) Double.longBitsToDouble(bits(value))
        : super.toFloat(value);
  }

  @Override
  public byte[] toBytes(int value) {
    return entries[value] == BYTES ? range(value) : super.toBytes(value);
  }

  @Override
  public int length(int value) {
    return switch (entries[value]) {
      case STRING, INTEGER, FRACTION -> super.length(value);
      case BYTES -> (super.length(value) + 2) / 3 * 4;
      default -> utf8(value).length;
    };
  }

  @Override
  public boolean is(int value, byte[] utf8) {
    return (entries[value] != BYTES || length(value) == utf8.length) && super.is(value, utf8);
  }

  @Override
  public long hash(int value) {
    return entries[value] == LONG
        ? Hash.of(digits, 0, NumberOutput.outputLong(bits(value), digits, 0))
        : isPlainString(value) ? super.hash(value) : Hash.of(text(value));
  }

  @Override
  public byte[] utf8(int value) {
    return switch (entries[value]) {
      case NULL -> value == MISSING ? new byte[0] : "null".getBytes(UTF_8);
      case FALSE, TRUE -> Boolean.toString(entries[value] == TRUE).getBytes(UTF_8);
      case LONG -> Long.toString(bits(value)).getBytes(UTF_8);
      case DOUBLE -> NumberOutput.toString(toDouble(value), true).getBytes(UTF_8);
      case FLOAT -> NumberOutput.toString(toFloat(value), true).getBytes(UTF_8);
      case NAME -> names.get(start(value)).utf8;
      case BYTES -> Base64.getEncoder().encode(range(value));
      case ARRAY, OBJECT ->
          start(value) > 0 ? spellings.get(start(value) - 1).get() : spelled(value);
      default -> range(value);
    };
  }

  @Override
  public byte[] json(int value) {
    if (kind(value) != STRING) {
      return super.json(value);
    }
    if (isUnfit(value)) {
      // No column would read a number or bytes out of this.
      return Json.write(Map.of("unstorable", text(value))).getBytes(UTF_8);
    }
    ByteWriter out = new ByteWriter();
    out.writeByte('"');
    for (byte next : utf8(value)) {
      if (next >= 0 && next < ' ') {
        escapes.apply(next).chars().forEach(out::writeByte);
      } else {
        if (next == '"' || next == '\\') {
          out.writeByte('\\');
        }
        out.writeByte(next);
      }
    }
    out.writeByte('"');
    return out.toBytes();
  }

  private byte[] range(int value) {
    return Arrays.copyOfRange(text, start(value), end(value));
  }

  private byte[] spelled(int container) {
    boolean object = kind(container) == OBJECT;
    ByteWriter out = new ByteWriter();
    out.writeByte(object ? '{' : '[');
    int count = 0;
    for (int child = first(container); child < next(container); child = next(child), count++) {
      if (count > 0) {
        out.writeByte(object && count % 2 == 1 ? ':' : ',');
      }
      byte[] json = json(child);
      out.writeRaw(json, 0, json.length);
    }
    out.writeByte(object ? '}' : ']');
    return out.toBytes();
  }
}

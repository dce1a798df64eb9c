package dev.tidemark.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Json;
import dev.tidemark.common.Limits;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;

/**
 * The values of one record. A value is an index into the tape; an object's children alternate
 * between names and values. Reused for the next record, and so not safe for many threads.
 *
 * <p>There are two kinds: JSON's, which points into its text, and {@link TypedTape} for all other
 * formats. A third would make the calls for each value megamorphic.
 */
public abstract class ValueTape {
  /** In place of a value that does not exist. Its kind is {@link #NULL}. */
  public static final int MISSING = 0;

  public static final int NULL = 0;
  public static final int FALSE = 1;
  public static final int TRUE = 2;
  public static final int INTEGER = 3;
  public static final int FRACTION = 4;

  /** Text or bytes, as the value's type says. */
  public static final int STRING = 5;

  public static final int ARRAY = 6;
  public static final int OBJECT = 7;

  /** Each value takes four ints: its kind, two of the subclass's, and the value that follows. */
  public static final int WIDTH = 4;

  /** The first value. */
  public static final int ROOT = WIDTH;

  /** A subclass may set higher bits beside the kind, unless a string's bytes are its text. */
  private static final int KIND = 7;

  protected int[] entries = new int[WIDTH];

  protected byte[] text = new byte[0];

  /** What {@link #start} and {@link #end} point into. The next record may overwrite it. */
  public final byte[] bytes() {
    return text;
  }

  /** Where a string's bytes start. */
  public final int start(int value) {
    return entries[value + 1] >= 0 ? entries[value + 1] : resolve(entries[value + 1]);
  }

  public final int end(int value) {
    return entries[value + 2] >= 0 ? entries[value + 2] : resolve(entries[value + 2]);
  }

  /** The position that a negative start or end stands for. */
  protected int resolve(int stored) {
    return stored;
  }

  /** As {@link #text(int)}, in UTF-8. */
  public abstract byte[] utf8(int value);

  /** An {@link #INTEGER}'s value. Throws {@link NumberFormatException} if it is too large. */
  public abstract long toLong(int value);

  /** A number's nearest double. */
  public abstract double toDouble(int value);

  /** A number's nearest float. */
  public float toFloat(int value) {
    return Float.parseFloat(text(value));
  }

  /** The bytes that a string stands for. Throws {@link IllegalArgumentException} if for none. */
  public byte[] toBytes(int value) {
    return Base64.getDecoder().decode(utf8(value));
  }

  /**
   * A string's content, with bytes as base64, or the JSON text of any other value. Hashed columns
   * and text columns store it, so it must never change.
   */
  public final String text(int value) {
    return new String(utf8(value), UTF_8);
  }

  /** About how long a value's text is. */
  public int length(int value) {
    return end(value) - start(value);
  }

  /** The {@link Hash} of a value's text, in which JSON's escapes stay as they were sent. */
  public long hash(int value) {
    return Hash.of(text, start(value), end(value));
  }

  public byte[] json(int value) {
    if (isNull(value)) {
      return "null".getBytes(UTF_8);
    }
    return kind(value) == STRING ? Json.write(text(value)).getBytes(UTF_8) : utf8(value);
  }

  public final int kind(int value) {
    return entries[value] & KIND;
  }

  public final boolean isNull(int value) {
    return entries[value] == NULL;
  }

  public final boolean isNumber(int value) {
    return kind(value) == INTEGER || kind(value) == FRACTION;
  }

  /** Whether it stands for a large value that an update has left alone. */
  public boolean isUnchanged(int value) {
    return false;
  }

  /** Whether it is the database's text of a value that its type in the event cannot hold. */
  public boolean isUnfit(int value) {
    return false;
  }

  /** Whether the bytes from {@link #start} to {@link #end} are the string itself. */
  public final boolean isPlainString(int value) {
    return entries[value] == STRING;
  }

  /** Whether the value is the string with these UTF-8 bytes. */
  public boolean is(int value, byte[] utf8) {
    if (!isPlainString(value)) {
      return kind(value) == STRING && Arrays.equals(utf8(value), utf8);
    }
    int from = start(value);
    return end(value) - from == utf8.length
        && Arrays.equals(text, from, from + utf8.length, utf8, 0, utf8.length);
  }

  /** The first child of a container. Children lie before {@code next(container)}. */
  public final int first(int container) {
    return container + WIDTH;
  }

  public final int next(int value) {
    return entries[value + 3];
  }

  public final int valueOf(int name) {
    return name + WIDTH;
  }

  public final int nextName(int name) {
    return next(name + WIDTH);
  }

  /** The number of an array's elements or an object's members. */
  public final int size(int container) {
    int children = 0;
    for (int child = first(container); child < next(container); child = next(child)) {
      children++;
    }
    return kind(container) == OBJECT ? children / 2 : children;
  }

  public final List<String> names(int object) {
    List<String> names = new ArrayList<>();
    for (int name = first(object); name < next(object); name = nextName(name)) {
      names.add(text(name));
    }
    return names;
  }

  public final int member(int object, String name) {
    if (kind(object) == OBJECT) {
      byte[] wanted = name.getBytes(UTF_8);
      for (int at = first(object); at < next(object); at = nextName(at)) {
        if (is(at, wanted)) {
          return valueOf(at);
        }
      }
    }
    return MISSING;
  }

  /** Fills {@code values} by name, and returns how many members have none of the names. */
  public int find(MemberNames names, int object, int[] values) {
    Arrays.fill(values, MISSING);
    int others = 0;
    if (kind(object) == OBJECT) {
      int guess = 0;
      for (int name = first(object); name < next(object); name = nextName(name)) {
        int index = indexOf(names, name, guess);
        if (index < 0) {
          others++;
        } else if (values[index] != MISSING) {
          throw new BadRecordException("The field " + text(name) + " appears twice.");
        } else {
          values[index] = valueOf(name);
          guess = index + 1;
        }
      }
    }
    return others;
  }

  protected int indexOf(MemberNames names, int name, int guess) {
    return names.indexOf(this, name, guess);
  }

  /** A longer copy of full entries. */
  public static int[] grown(int[] entries) {
    int most = Limits.JSON_VALUES * WIDTH;
    if (entries.length == most) {
      throw new BadRecordException(
          "The record holds more than the limit of " + Limits.JSON_VALUES + " JSON values.");
    }
    return Arrays.copyOf(entries, Math.min(entries.length * 2, most));
  }

  public static void checkDepth(int levels) {
    if (levels > Limits.NESTING) {
      throw new BadRecordException(
          "The record is nested deeper than the limit of " + Limits.NESTING + " levels.");
    }
  }

  protected static void checkSize(long bytes) {
    if (bytes > Limits.RECORD_BYTES) {
      throw new BadRecordException(
          "The record is larger than the limit of " + (Limits.RECORD_BYTES >> 20) + " MiB.");
    }
  }
}

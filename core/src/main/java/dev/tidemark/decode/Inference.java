package dev.tidemark.decode;

import dev.tidemark.change.ColumnType;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.ValueTape;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/** The type of a column that nothing declares, from one of its values. */
final class Inference {
  private static final Pattern ZONED =
      Pattern.compile(
          "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d{1,6})?(Z|[-+]\\d\\d:\\d\\d)");

  private Inference() {}

  static ColumnType of(ValueTape tape, int value) {
    return tape.isNull(value) ? SourceType.BARE.column() : ColumnType.of(type(tape, value));
  }

  private static Type type(ValueTape tape, int value) {
    return switch (tape.kind(value)) {
      case ValueTape.TRUE, ValueTape.FALSE -> Types.BooleanType.get();
      case ValueTape.INTEGER -> whole(tape.text(value));
      case ValueTape.FRACTION -> Types.DoubleType.get();
      case ValueTape.STRING ->
          isZonedTimestamp(tape.text(value))
              ? Types.TimestampType.withZone()
              : Types.StringType.get();
      case ValueTape.ARRAY -> list(tape, value);
      default -> Types.StringType.get();
    };
  }

  private static Type whole(String digits) {
    int bits = digits.length() > 20 ? Integer.MAX_VALUE : new BigInteger(digits).bitLength();
    return bits < Integer.SIZE
        ? Types.IntegerType.get()
        : bits < Long.SIZE ? Types.LongType.get() : Types.StringType.get();
  }

  private static boolean isZonedTimestamp(String text) {
    try {
      return ZONED.matcher(text).matches() && Times.micros(text) != Long.MIN_VALUE;
    } catch (DateTimeException e) {
      return false;
    }
  }

  /** Elements of mixed kinds are kept as their JSON text. */
  private static Type list(ValueTape tape, int list) {
    Set<Type> types = new HashSet<>();
    for (int element = tape.first(list); element < tape.next(list); element = tape.next(element)) {
      if (!tape.isNull(element)) {
        types.add(
            tape.kind(element) == ValueTape.ARRAY ? Types.StringType.get() : type(tape, element));
      }
    }
    if (types.contains(Types.LongType.get()) || types.contains(Types.DoubleType.get())) {
      types.remove(Types.IntegerType.get());
    }
    return Types.ListType.ofOptional(
        0, types.size() == 1 ? types.iterator().next() : Types.StringType.get());
  }
}

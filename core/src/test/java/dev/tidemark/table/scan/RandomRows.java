package dev.tidemark.table.scan;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Rows of every type that a table can have. Each column has its own share of nulls and repeats. */
public final class RandomRows {
  public static final Schema SCHEMA =
      new Schema(
          required(1, "id", Types.LongType.get()),
          optional(2, "flag", Types.BooleanType.get()),
          optional(3, "count", Types.IntegerType.get()),
          optional(4, "single", Types.FloatType.get()),
          optional(5, "real", Types.DoubleType.get()),
          optional(6, "text", Types.StringType.get()),
          optional(7, "bytes", Types.BinaryType.get()),
          optional(8, "day", Types.DateType.get()),
          optional(9, "at", Types.TimestampType.withZone()),
          optional(10, "price", Types.DecimalType.of(9, 2)),
          optional(11, "sum", Types.DecimalType.of(38, 2)),
          optional(
              12,
              "tags",
              Types.ListType.ofOptional(15, Types.ListType.ofOptional(16, Types.StringType.get()))),
          optional(
              13,
              "rates",
              Types.MapType.ofOptional(17, 18, Types.StringType.get(), Types.DoubleType.get())),
          optional(
              14,
              "place",
              Types.StructType.of(
                  required(19, "open", Types.BooleanType.get()),
                  optional(20, "height", Types.FloatType.get()))));

  private static final double[] ODD_REALS = {
    Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY
  };

  private final Random random;
  private final Map<Integer, Integer> nullPercent = new HashMap<>();
  private final Map<Integer, Integer> distinct = new HashMap<>();

  public RandomRows(Random random) {
    this.random = random;
  }

  List<Record> next(int count) {
    return next(SCHEMA.asStruct(), count);
  }

  public List<Record> next(Types.StructType type, int count) {
    return Stream.generate(() -> record(type)).limit(count).toList();
  }

  private Record record(Types.StructType type) {
    Record record = GenericRecord.create(type);
    type.fields().forEach(field -> record.setField(field.name(), value(field)));
    return record;
  }

  private int oneOf(int... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private @Nullable Object value(NestedField field) {
    if (field.isOptional()
        && random.nextInt(100)
            < nullPercent.computeIfAbsent(field.fieldId(), id -> oneOf(0, 0, 20, 95, 100))) {
      return null;
    }
    int kinds = distinct.computeIfAbsent(field.fieldId(), id -> oneOf(1, 2, 30, 1_000_000));
    int number = random.nextInt(kinds) - kinds / 2;
    double real =
        field.fieldId() + number > 0 && (field.fieldId() + number) % 3 == 0
            ? ODD_REALS[Math.floorMod(number, ODD_REALS.length)]
            : number / 8.0;
    List<NestedField> children =
        field.type().isNestedType() ? field.type().asNestedType().fields() : List.of();
    return switch (field.type().typeId()) {
      case BOOLEAN -> number % 2 == 0;
      case INTEGER -> number;
      case LONG -> number * 1_000_000_007L;
      case FLOAT -> (float) real;
      case DOUBLE -> real;
      case STRING ->
          number == 0 ? "" : "é日z".substring(Math.floorMod(number, 3)).repeat(8) + number;
      case BINARY -> ByteBuffer.wrap(BigInteger.valueOf(number).toByteArray());
      case DATE -> LocalDate.ofEpochDay(number);
      case TIMESTAMP -> Instant.ofEpochMilli(number).atOffset(ZoneOffset.UTC);
      case DECIMAL -> BigDecimal.valueOf(number, 2);
      case STRUCT -> record(field.type().asStructType());
      case LIST -> Stream.generate(() -> value(children.get(0))).limit(random.nextInt(4)).toList();
      default -> {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int i = random.nextInt(3); i > 0; i--) {
          map.put(value(children.get(0)), value(children.get(1)));
        }
        yield map;
      }
    };
  }
}

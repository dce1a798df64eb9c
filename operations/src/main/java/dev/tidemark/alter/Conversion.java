package dev.tidemark.alter;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.IsoTimes;
import dev.tidemark.common.Limits;
import dev.tidemark.query.RowJson;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.DateTimeException;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.apache.commons.lang3.BooleanUtils;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Gives a stored value another type, by way of its text. What would not be exact throws. */
public final class Conversion {
  private Conversion() {}

  static Object of(Type from, Object value, ColumnType to) {
    if (from.isListType() && to.type().isListType()) {
      ColumnType element = ColumnType.of(to.type().asListType().elementType());
      return ((List<?>) value)
          .stream()
              .map(each -> each == null ? null : of(from.asListType().elementType(), each, element))
              .toList();
    }
    String text = text(from, value);
    boolean counts =
        from.typeId() == Type.TypeID.BOOLEAN && to.type().typeId() != Type.TypeID.STRING;
    return parse(counts ? (text.equals("true") ? "1" : "0") : text, to);
  }

  /** The value that {@link RowJson#value} spells so. Null if the type has no such value. */
  public static @Nullable Object ofJson(Type type, @Nullable JsonNode json) {
    if (json == null || json.isNull()) {
      return null;
    }
    try {
      return switch (type.typeId()) {
        case LIST ->
            json.valueStream().map(each -> ofJson(type.asListType().elementType(), each)).toList();
        case BINARY -> ByteBuffer.wrap(HexFormat.of().parseHex(json.asText()));
        default -> parse(RowJson.text(json), ColumnType.of(type));
      };
    } catch (IllegalArgumentException | ArithmeticException | DateTimeException misfit) {
      return null;
    }
  }

  static String text(Type type, Object value) {
    return RowJson.text(RowJson.value(type, value));
  }

  /**
   * @throws IllegalArgumentException as well as {@link ArithmeticException} and {@link
   *     DateTimeException}
   */
  static Object parse(String text, ColumnType to) {
    return switch (to.type().typeId()) {
      case STRING ->
          to.form() == Form.TIME || to.form() == Form.TIME_MILLIS
              ? text(Types.TimeType.get(), LocalTime.parse(text.strip()))
              : text;
      case BOOLEAN ->
          BooleanUtils.toBoolean(
              text.strip()
                  .toLowerCase(Locale.ROOT)
                  .replaceFirst("^(1|t|yes|y|on)$", "true")
                  .replaceFirst("^(0|f|no|n|off)$", "false"),
              "true",
              "false");
      case INTEGER -> number(text).intValueExact();
      case LONG -> number(text).longValueExact();
      case FLOAT -> (Object) exact(text, Float.parseFloat(text));
      case DOUBLE -> (Object) exact(text, Double.parseDouble(text));
      case DECIMAL -> {
        Types.DecimalType type = (Types.DecimalType) to.type();
        BigDecimal scaled = number(text).setScale(type.scale());
        yield require(scaled.precision() <= type.precision(), scaled);
      }
      case DATE ->
          require(utc(text).toLocalTime().equals(LocalTime.MIDNIGHT), utc(text).toLocalDate());
      case TIMESTAMP ->
          to.type().equals(Types.TimestampType.withZone())
              ? utc(text)
              : utc(text).toLocalDateTime();
      case BINARY -> ByteBuffer.wrap(text.getBytes(UTF_8));
      default -> throw new IllegalArgumentException("No text is a " + to.type());
    };
  }

  private static BigDecimal number(String text) {
    BigDecimal number = new BigDecimal(text.strip());
    return require(Math.abs((long) number.scale()) < Limits.NUMBER_CHARACTERS, number);
  }

  private static <T extends Number> T exact(String text, T number) {
    return require(
        text.equals(number.toString())
            || number(text).compareTo(new BigDecimal(number.toString())) == 0,
        number);
  }

  private static OffsetDateTime utc(String text) {
    OffsetDateTime time = IsoTimes.parse(text).withOffsetSameInstant(ZoneOffset.UTC);
    return require(time.getNano() % 1000 == 0, time);
  }

  private static <T> T require(boolean exact, T value) {
    if (!exact) {
      throw new ArithmeticException("Not exact");
    }
    return value;
  }
}

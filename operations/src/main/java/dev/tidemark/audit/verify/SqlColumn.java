package dev.tidemark.audit.verify;

import static dev.tidemark.audit.verify.ConnectValues.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.tidemark.audit.verify.SqlReading.SqlType;
import dev.tidemark.change.ColumnType;
import dev.tidemark.query.RowJson;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** Says how the table's column may hold a value of the source's. */
final class SqlColumn {
  private static final ObjectMapper SHORTEST =
      JsonMapper.builder().enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER).build();

  final Types.NestedField field;
  final String expression;
  private final SqlType source;
  private final ColumnType column;

  /** Whether it is text, or has text in it. */
  private final boolean holdsText;

  SqlColumn(Types.NestedField field, String quoted, SqlType source) {
    this.field = field;
    this.expression = source.select().replace("?", quoted);
    this.source = source;
    this.column = ColumnType.of(field);
    this.holdsText =
        !column.form().isHex()
            && TypeUtil.indexById(Types.StructType.of(field)).values().stream()
                .anyMatch(part -> part.type().typeId() == Type.TypeID.STRING);
  }

  Equivalence likeness() {
    boolean digits = source.likeness() == Equivalence.BITS && !column.form().isBits();
    return digits || ComparedColumns.isHashed(field) ? Equivalence.EXACT : source.likeness();
  }

  /**
   * Every right spelling of what {@link #expression} has selected, before any hashing. A value that
   * the column cannot hold is the database's text, and so differs from whatever the table has.
   */
  List<JsonNode> spellings(byte[] selected) {
    SqlValue value = source.read().apply(selected, column);
    boolean text = holdsText && column.type().isPrimitiveType();
    List<JsonNode> spellings = new ArrayList<>();
    for (JsonNode form : value.forms()) {
      try {
        spellings.add(held(column, form));
      } catch (IllegalArgumentException | ArithmeticException | DateTimeException misfit) {
        continue;
      }
      if (!holdsText && form.equals(value.forms().get(0)) && !isBitsAsSent(value)) {
        return spellings;
      }
      if (text && form.isContainerNode()) {
        spellings.add(TextNode.valueOf(asSent(inHex(form))));
        spellings.add(TextNode.valueOf(asSent(form)));
      }
    }
    if (text || spellings.isEmpty()) {
      // Debezium sends a type that it does not know as the bytes of its text.
      spellings.add(
          TextNode.valueOf(
              isBytes(column)
                  ? HexFormat.of().formatHex(value.text().getBytes(UTF_8))
                  : value.text()));
    }
    return spellings;
  }

  /** Such a column holds bits with or without their highest zero bytes, as they were sent. */
  private static boolean isBitsAsSent(SqlValue value) {
    return value.forms().size() > 1 && value.forms().get(1).isBinary();
  }

  /** As an event spells it, which is the text that is hashed. */
  static String asSent(JsonNode form) {
    try {
      return form.isTextual() ? form.asText() : SHORTEST.writeValueAsString(form);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The form as {@link RowJson} spells it for such a column. Throws if it does not fit. */
  private static JsonNode held(ColumnType column, JsonNode form) {
    Type type = column.type();
    if (form.isNull()) {
      return form;
    }
    if (isBytes(column)) {
      return require(form.isBinary(), inHex(form));
    }
    return switch (type.typeId()) {
      case LIST ->
          each(
              require(form.isArray(), form),
              part -> held(ColumnType.of(type.asListType().elementType()), part));
      case MAP ->
          each(
              require(form.isObject(), form),
              part -> held(ColumnType.of(type.asMapType().valueType()), part));
      case STRUCT -> struct(type.asStructType(), form);
      case INTEGER, LONG -> RowJson.value(type, new BigDecimal(digits(form)).longValueExact());
      case FLOAT -> RowJson.value(type, Float.parseFloat(digits(form)));
      case DOUBLE -> RowJson.value(type, Double.parseDouble(digits(form)));
      case DECIMAL ->
          RowJson.value(
              type, new BigDecimal(digits(form)).setScale(((Types.DecimalType) type).scale()));
      case DATE ->
          asEvent(
              column,
              require(
                  Timestamps.text(Timestamps.instant(form.asText())).endsWith("T00:00:00.000000"),
                  form));
      case TIMESTAMP -> asEvent(column, require(form.isTextual(), form));
      case BOOLEAN -> asEvent(column, form);
      default ->
          form.isTextual() ? asEvent(column, form) : TextNode.valueOf(RowJson.text(inHex(form)));
    };
  }

  private static JsonNode asEvent(ColumnType column, JsonNode form) {
    return EventValues.read(column, form, MissingNode.getInstance());
  }

  private static JsonNode struct(Types.StructType type, JsonNode form) {
    ObjectNode struct = Trees.object();
    for (Types.NestedField field : type.fields()) {
      struct.set(field.name(), held(ColumnType.of(field), form.required(field.name())));
    }
    return require(struct.size() == form.size(), struct);
  }

  private static boolean isBytes(ColumnType column) {
    Type.TypeID type = column.type().typeId();
    return type == Type.TypeID.BINARY || type == Type.TypeID.FIXED || column.form().isHex();
  }

  private static String digits(JsonNode form) {
    return require(form.isNumber() || form.isTextual(), form).asText().strip();
  }

  private static JsonNode inHex(JsonNode form) {
    return form instanceof BinaryNode bytes
        ? TextNode.valueOf(HexFormat.of().formatHex(bytes.binaryValue()))
        : form.isContainerNode() ? each(form, SqlColumn::inHex) : form;
  }

  /** An array or an object, with each of its values changed. */
  static JsonNode each(JsonNode container, UnaryOperator<JsonNode> change) {
    ObjectNode object = Trees.object();
    if (container.isObject()) {
      container
          .properties()
          .forEach(entry -> object.set(entry.getKey(), change.apply(entry.getValue())));
      return object;
    }
    ArrayNode list = object.arrayNode();
    container.forEach(element -> list.add(change.apply(element)));
    return list;
  }
}

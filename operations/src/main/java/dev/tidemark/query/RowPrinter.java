package dev.tidemark.query;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import dev.tidemark.print.TextTable;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.relocated.com.google.common.collect.Iterables;
import org.apache.iceberg.relocated.com.google.common.collect.Iterators;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Prints sorted rows as an aligned table, CSV, JSON lines or one JSON object. */
public final class RowPrinter {
  private static final int CELL_CHARACTERS = 80;
  private static final Pattern NUMBER =
      Pattern.compile("[+-]?(\\d++(\\.\\d*+)?|\\.\\d++)([eE][+-]?\\d++)?");

  /** Text that only looks guarded gets an apostrophe too, so that taking one off restores it. */
  private static final Pattern FORMULA = Pattern.compile("'*+([\\t\\r\\n]|\\s*+[=+@-])");

  private RowPrinter() {}

  /** Every row of the snapshot, sorted by key. A null snapshot is an empty table. */
  public static void table(Table table, @Nullable Snapshot snapshot, PrintWriter out) {
    List<Types.NestedField> columns = UserColumns.ofSource(UserColumns.at(table, snapshot));
    try (SortedRows rows =
        SortedRows.read(table, snapshot, columns, Expressions.alwaysTrue(), Long.MAX_VALUE)) {
      table(rows, out);
    }
  }

  /** For reading by eye: long values are cut short. */
  public static void table(SortedRows rows, PrintWriter out) {
    List<Types.NestedField> columns = rows.columns();
    Set<Integer> numeric =
        IntStream.range(0, columns.size())
            .filter(i -> isNumeric(columns.get(i).type()))
            .boxed()
            .collect(Collectors.toSet());
    TextTable.print(
        columns.stream().map(Types.NestedField::name).toList(),
        numeric,
        Iterables.transform(rows, row -> cells(columns, row)),
        out);
    out.flush();
  }

  /**
   * RFC 4180. A null is an empty field, and empty text is {@code ""}.
   *
   * @param guardFormulas whether text that a spreadsheet would run gets a leading apostrophe
   */
  public static void csv(SortedRows rows, boolean guardFormulas, PrintWriter out) {
    List<Types.NestedField> columns = rows.columns();
    csvLine(columns.stream().map(column -> csvField(column.name(), guardFormulas)).toList(), out);
    for (JsonNode row : rows) {
      List<String> fields = new ArrayList<>(columns.size());
      for (int i = 0; i < columns.size(); i++) {
        boolean guard = guardFormulas && !isNumeric(columns.get(i).type());
        fields.add(row.get(i).isNull() ? "" : csvField(RowJson.text(row.get(i)), guard));
      }
      csvLine(fields, out);
    }
    out.flush();
  }

  public static void jsonLines(SortedRows rows, PrintWriter out) {
    for (JsonNode row : rows) {
      out.write(object(rows.columns(), row) + "\n");
    }
    out.flush();
  }

  /** One object: {@code head}, and then {@code count}, {@code columns} and {@code rows}. */
  public static void json(ObjectNode head, SortedRows rows, PrintWriter out) {
    head.put("count", rows.matched());
    ArrayNode columns = head.putArray("columns");
    rows.columns()
        .forEach(c -> columns.addObject().put("name", c.name()).put("type", c.type().toString()));
    withArray(
        head,
        "rows",
        Iterators.transform(rows.iterator(), row -> object(rows.columns(), row).toString()),
        out);
  }

  /** Prints {@code head} and one more field, an array that is never whole in memory. */
  static void withArray(ObjectNode head, String field, Iterator<String> elements, PrintWriter out) {
    try (JsonGenerator json =
        Json.MAPPER
            .createGenerator(out)
            .disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET)
            .disable(JsonGenerator.Feature.AUTO_CLOSE_JSON_CONTENT)) {
      json.writeStartObject();
      for (Map.Entry<String, JsonNode> member : head.properties()) {
        json.writeObjectField(member.getKey(), member.getValue());
      }
      json.writeArrayFieldStart(field);
      while (elements.hasNext()) {
        json.writeRawValue(elements.next());
      }
      json.writeEndArray();
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    out.println();
  }

  /** Names what was read. The id is a string because many JSON readers round 64-bit numbers. */
  public static ObjectNode heading(String table, @Nullable Snapshot snapshot) {
    return JsonNodeFactory.instance
        .objectNode()
        .put("table", table)
        .put("snapshot", snapshot == null ? null : Long.toString(snapshot.snapshotId()))
        .put(
            "committedAt",
            snapshot == null ? null : Instant.ofEpochMilli(snapshot.timestampMillis()).toString());
  }

  private static ObjectNode object(List<Types.NestedField> columns, JsonNode row) {
    ObjectNode json = JsonNodeFactory.instance.objectNode();
    for (int i = 0; i < columns.size(); i++) {
      json.set(columns.get(i).name(), row.get(i));
    }
    return json;
  }

  private static List<String> cells(List<Types.NestedField> columns, JsonNode row) {
    List<String> cells = new ArrayList<>(columns.size());
    for (int i = 0; i < columns.size(); i++) {
      String text = row.get(i).isNull() ? "NULL" : RowJson.text(row.get(i));
      if (columns.get(i).type().typeId() == Type.TypeID.TIMESTAMP) {
        text = text.replace('T', ' ').replace(".000000", "");
      }
      cells.add(TextTable.shorten(text, CELL_CHARACTERS));
    }
    return cells;
  }

  private static void csvLine(List<String> fields, PrintWriter out) {
    out.write(String.join(",", fields) + "\r\n");
  }

  private static String csvField(String text, boolean guard) {
    boolean formula = guard && FORMULA.matcher(text).lookingAt() && !NUMBER.matcher(text).matches();
    return text.isEmpty() ? "\"\"" : StringEscapeUtils.escapeCsv(formula ? "'" + text : text);
  }

  private static boolean isNumeric(Type type) {
    return switch (type.typeId()) {
      case INTEGER, LONG, FLOAT, DOUBLE, DECIMAL -> true;
      default -> false;
    };
  }
}

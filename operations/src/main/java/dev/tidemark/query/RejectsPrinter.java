package dev.tidemark.query;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.tidemark.decode.Origin;
import dev.tidemark.print.TextTable;
import dev.tidemark.table.Companions;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.relocated.com.google.common.collect.Iterables;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The records in a {@code __rejects} table, as a list to read or as lines to mend and send again.
 */
public final class RejectsPrinter implements AutoCloseable {
  private static final JsonFactory JSON = new JsonFactory();
  private static final List<String> COLUMNS =
      List.of(
          "topic",
          "partition",
          "offset",
          "rejected_at",
          "reason",
          "key",
          "value",
          Companions.STREAM_COLUMN);
  private static final int KEY = COLUMNS.indexOf("key");
  private static final int VALUE = COLUMNS.indexOf("value");
  private static final int PREVIEW_CHARACTERS = 40;

  private final SortedRows rows;

  /** Reads the first {@code limit} records by where they came from. A null table has none. */
  public RejectsPrinter(@Nullable Table table, Expression filter, long limit) {
    if (table == null) {
      rows = new SortedRows(List.of(), limit);
      return;
    }
    List<Types.NestedField> columns = COLUMNS.stream().map(table.schema()::findField).toList();
    List<Types.NestedField> place = columns.subList(0, COLUMNS.indexOf("rejected_at"));
    rows = SortedRows.read(table, table.currentSnapshot(), columns, place, filter, limit);
  }

  /** All the records in the table, whatever the limit. */
  public long count() {
    return rows.matched();
  }

  public void print(PrintWriter out) {
    TextTable.print(
        List.of("Record", "Rejected at", "Value", "Reason"),
        Set.of(),
        Iterables.transform(rows, RejectsPrinter::cells),
        out);
  }

  /** Each record as one line of JSON that {@code apply} and {@code publish} read. */
  public Iterable<String> lines() {
    return Iterables.transform(rows, RejectsPrinter::line);
  }

  /** Prints {@code head} with the records added as its field {@code rejects}. */
  public void json(ObjectNode head, PrintWriter out) {
    RowPrinter.withArray(head, "rejects", lines().iterator(), out);
  }

  @Override
  public void close() {
    rows.close();
  }

  private static List<String> cells(JsonNode row) {
    JsonNode value = row.get(VALUE);
    return List.of(
        Origin.place(
            field(row, "topic"),
            Integer.parseInt(field(row, "partition")),
            field(row, Companions.STREAM_COLUMN),
            Long.parseLong(field(row, "offset"))),
        field(row, "rejected_at").replaceFirst("\\.\\d+", ""),
        value.isNull()
            ? "NULL"
            : TextTable.shorten(new String(bytes(value), UTF_8), PREVIEW_CHARACTERS),
        field(row, "reason"));
  }

  private static String field(JsonNode row, String name) {
    return row.get(COLUMNS.indexOf(name)).asText();
  }

  private static String line(JsonNode row) {
    ObjectNode line = JsonNodeFactory.instance.objectNode();
    embed(line, "key", row.get(KEY));
    embed(line, "value", row.get(VALUE));
    for (int i = 0; i < KEY; i++) {
      line.set(COLUMNS.get(i), row.get(i));
    }
    return line.toString();
  }

  private static void embed(ObjectNode line, String name, JsonNode hex) {
    if (hex.isNull()) {
      line.putNull(name);
      return;
    }
    byte[] bytes = bytes(hex);
    String text = new String(bytes, UTF_8);
    if (!Arrays.equals(text.getBytes(UTF_8), bytes)) {
      line.put(name, text).put(name + "_base64", Base64.getEncoder().encodeToString(bytes));
    } else if (isJson(text)) {
      // In valid JSON a line break can only be space between tokens.
      line.putRawValue(name, new RawValue(text.replace('\n', ' ').replace('\r', ' ')));
    } else {
      line.put(name, text);
    }
  }

  private static boolean isJson(String text) {
    try (JsonParser parser = JSON.createParser(text)) {
      if (parser.nextToken() == null) {
        return false;
      }
      parser.skipChildren();
      return parser.nextToken() == null;
    } catch (IOException e) {
      return false;
    }
  }

  private static byte[] bytes(JsonNode hex) {
    return HexFormat.of().parseHex(hex.asText());
  }
}

package dev.tidemark.correct;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import dev.tidemark.query.RowChanges;
import dev.tidemark.query.RowJson;
import dev.tidemark.query.RowPrinter;
import dev.tidemark.query.SortedRows;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.apache.iceberg.Schema;

/** The first changes of a dry run, each with the row before and after. */
public final class ChangeSample {
  private ChangeSample() {}

  public static ArrayNode json(Schema schema, List<Preview.Sides> sample) {
    ArrayNode json = Json.MAPPER.createArrayNode();
    for (Preview.Sides sides : sample) {
      ObjectNode change = json.addObject();
      change.set(
          "before", sides.before() == null ? null : RowJson.of(schema.asStruct(), sides.before()));
      change.set(
          "after", sides.after() == null ? null : RowJson.of(schema.asStruct(), sides.after()));
    }
    return json;
  }

  public static List<String> lines(Schema schema, List<Preview.Sides> sample) {
    StringWriter text = new StringWriter();
    if (!sample.isEmpty()) {
      try (SortedRows rows = RowChanges.listing(schema, Long.MAX_VALUE)) {
        sample.forEach(sides -> RowChanges.add(rows, sides.before(), sides.after()));
        RowPrinter.table(rows, new PrintWriter(text.append("The first changes:\n")));
      }
    }
    return text.toString().lines().toList();
  }
}

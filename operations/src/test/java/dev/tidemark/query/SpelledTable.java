package dev.tidemark.query;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.commit.DeleteFiles;
import dev.tidemark.common.Json;
import dev.tidemark.table.Lake;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.scan.ForeignFiles;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.types.Type;

/** A real Iceberg table, written from JSON rows without the job. */
public record SpelledTable(Table table) {
  public static SpelledTable create(Lake lake, String name, Schema schema) {
    return new SpelledTable(
        lake.create(name, schema, PartitionSpec.unpartitioned(), Map.of("format-version", "2")));
  }

  public DataFile append(String... rows) {
    DataFile file =
        new NewFiles(table)
            .write(
                table.schema(),
                table.spec(),
                null,
                out -> List.of(rows).forEach(row -> out.accept(record(table.schema(), row))));
    table.newAppend().appendFile(file).commit();
    return file;
  }

  public void deleteKey(String key) throws IOException {
    Schema schema = new Schema(UserColumns.key(table.schema()));
    EqualityDeleteWriter<Record> writer = ForeignFiles.keys(table, schema, null);
    try (writer) {
      writer.write(record(schema, key));
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  public void deletePosition(DataFile data, long position) throws IOException {
    PositionDeleteWriter<Record> writer = ForeignFiles.positions(table, null);
    try (writer) {
      writer.write(DeleteFiles.row(SnapshotFiles.path(data), position));
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }

  private static Record record(Schema schema, String text) {
    JsonNode row = Json.read(text, JsonNode.class);
    Record record = GenericRecord.create(schema);
    schema.columns().forEach(c -> record.setField(c.name(), value(c.type(), row.path(c.name()))));
    return record;
  }

  private static Object value(Type type, JsonNode json) {
    if (json.isNull() || json.isMissingNode()) {
      return null;
    }
    String text = json.asText();
    return switch (type.typeId()) {
      case BOOLEAN -> json.asBoolean();
      case INTEGER -> json.asInt();
      case LONG -> json.asLong();
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> new BigDecimal(text);
      case DATE -> LocalDate.parse(text);
      case TIMESTAMP -> text.endsWith("Z") ? OffsetDateTime.parse(text) : LocalDateTime.parse(text);
      case BINARY -> ByteBuffer.wrap(HexFormat.of().parseHex(text));
      case LIST -> {
        List<Object> list = new ArrayList<>();
        json.forEach(element -> list.add(value(type.asListType().elementType(), element)));
        yield list;
      }
      default -> text;
    };
  }
}

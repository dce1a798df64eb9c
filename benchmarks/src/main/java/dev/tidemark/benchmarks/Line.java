package dev.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.Json;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** An invoice line, with the JSON that stands before and after its Quantity. */
record Line(String invoice, String head, int quantity, String tail) {
  static List<CSVRecord> records(Path csv) throws IOException {
    try (InputStream file = Files.newInputStream(csv);
        CSVParser rows =
            CSVParser.parse(
                csv.toString().endsWith(".gz") ? new GZIPInputStream(file) : file,
                UTF_8,
                CSVFormat.DEFAULT.builder().setHeader().get())) {
      return rows.getRecords();
    }
  }

  static LocalDateTime date(CSVRecord row) {
    return LocalDateTime.parse(row.get("InvoiceDate").replace(' ', 'T'));
  }

  static List<Line> read(Path csv) throws IOException {
    List<Line> lines = new ArrayList<>();
    for (CSVRecord row : records(csv)) {
      long micros = RecordCells.micros(date(row).toInstant(ZoneOffset.UTC));
      lines.add(
          new Line(
              row.get("InvoiceNo"),
              ",\"StockCode\":"
                  + text(row.get("StockCode"))
                  + ",\"Description\":"
                  + text(row.get("Description"))
                  + ",\"Quantity\":",
              Integer.parseInt(row.get("Quantity")),
              ",\"InvoiceDate\":"
                  + micros
                  + ",\"UnitPrice\":"
                  + real(row.get("UnitPrice"))
                  + ",\"CustomerID\":"
                  + real(row.get("CustomerID"))
                  + ",\"Country\":"
                  + text(row.get("Country"))
                  + "}"));
    }
    return lines;
  }

  /** {@code key} is the JSON members of its key. */
  String json(String key, int newQuantity) {
    return "{" + key + head + newQuantity + tail;
  }

  private static String text(String cell) {
    return cell.isEmpty() ? "null" : Json.write(cell);
  }

  private static String real(String cell) {
    return cell.isEmpty() ? "null" : Double.toString(Double.parseDouble(cell));
  }
}

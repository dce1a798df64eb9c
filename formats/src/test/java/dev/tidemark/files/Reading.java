package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.event.Event;
import dev.tidemark.event.Printed;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;

/** Options under construction, and a file read with them. */
final class Reading {
  static final Instant STAMP = Instant.parse("2025-01-02T03:04:05.678901Z");

  private static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .configure(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES, false);

  private final Path folder;
  private final List<String> key;
  private final Map<String, ColumnType> declared = new LinkedHashMap<>();
  private final Map<String, ColumnType> table = new LinkedHashMap<>();
  private final Map<String, String> options = new HashMap<>();

  private RowRules rules = RowRules.NONE;

  Reading(Path folder, String... key) {
    this.folder = folder;
    this.key = List.of(key);
  }

  Reading declare(String name, String type) {
    declared.put(name, ColumnType.parse(type));
    return this;
  }

  /** Takes the table's columns as NAME=TYPE. */
  Reading table(String... columns) {
    for (String column : columns) {
      int equals = column.indexOf('=');
      column(column.substring(0, equals), ColumnType.parse(column.substring(equals + 1)));
    }
    return this;
  }

  Reading column(String name, ColumnType type) {
    table.put(name, type);
    return this;
  }

  Reading by(RowRules others) {
    rules = others;
    return this;
  }

  Reading with(String option, String value) {
    options.put(option, value);
    return this;
  }

  Result read(String content) throws IOException {
    return read(content.getBytes(UTF_8));
  }

  Result read(byte[] content) throws IOException {
    ChangeFile file =
        ChangeFile.inspect(
            Files.write(folder.resolve("changes"), content),
            new FileOptions(
                key,
                declared,
                table,
                List.of(),
                options.get("number-lines"),
                options.containsKey("repeated-keys"),
                options.get("encoding"),
                options.get("date-order"),
                options.get("decimal-mark"),
                options.get("sheet"),
                rules,
                List.of()));
    List<Read> records = records(file);
    assertThat(file.records()).isEqualTo(records.size());
    return new Result(file, records);
  }

  void refuses(String content, String... words) {
    refuses(content.getBytes(UTF_8), words);
  }

  void refuses(byte[] content, String... words) {
    assertThatThrownBy(() -> read(content))
        .isInstanceOfSatisfying(
            TidemarkException.class, e -> assertThat(e.exitCode()).isEqualTo(ExitCode.REFUSED))
        .hasMessageContainingAll(words);
  }

  static List<Read> records(ChangeFile file) throws IOException {
    List<Read> records = new ArrayList<>();
    file.read(
        STAMP,
        next -> {
          Printed json = next.event().print();
          if (next.event() instanceof RowEvent row) {
            assertReadsBack(row, new DebeziumEvent().of(json));
          }
          return records.add(new Read(next.line(), json.key(), json.value(), next.problem()));
        });
    return records;
  }

  /** A row that is applied and one that is published must be the same event. */
  private static void assertReadsBack(Event row, Event printed) {
    assertThat(printed.read()).isEqualTo(row.read());
    assertThat(printed.clocks()).isEqualTo(row.clocks());
    for (Event.Trait trait : Event.Trait.values()) {
      assertThat(printed.has(trait)).as(trait.name()).isEqualTo(row.has(trait));
    }
  }

  static byte[] gzip(byte[] content) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(content);
    }
    return bytes.toByteArray();
  }

  static JsonNode json(byte[] bytes) {
    try {
      return JSON.readTree(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, UTF_8);
  }

  /** A record as it is printed. */
  @SuppressWarnings("ArrayRecordComponent")
  record Read(long line, byte[] key, byte[] value, String problem) {}

  record Result(ChangeFile file, List<Read> records) {
    /** Each row as its op and image with single quotes, or as "line N: problem". */
    List<String> rows() {
      return records.stream().map(Result::row).toList();
    }

    private static String row(Read record) {
      if (record.problem() != null) {
        return "line " + record.line() + ": " + record.problem();
      }
      JsonNode payload = json(record.value()).get("payload");
      String op = payload.get("op").asText();
      return op
          + " "
          + payload.get(op.equals("d") ? "before" : "after").toString().replace('"', '\'');
    }

    /** One column's values as JSON with single quotes, and "!" for a record with a problem. */
    List<String> column(String name) {
      return records.stream()
          .map(
              r ->
                  r.problem() != null
                      ? "!"
                      : json(r.value()).at("/payload/after/" + name).toString().replace('"', '\''))
          .toList();
    }

    List<String> values() {
      return records.stream().map(r -> r.problem() != null ? "!" : text(r.value())).toList();
    }

    JsonNode fields() {
      Read good = records.stream().filter(r -> r.problem() == null).findFirst().orElseThrow();
      return json(good.value()).at("/schema/fields/1/fields");
    }

    /** The Connect type of each column, by the last part of its logical name if it has one. */
    List<String> types() {
      List<String> types = new ArrayList<>();
      fields()
          .forEach(
              field ->
                  types.add(
                      field
                          .path(field.has("name") ? "name" : "type")
                          .asText()
                          .replaceAll(".*\\.", "")));
      return types;
    }

    String notes() {
      return String.join("\n", file.notes());
    }
  }
}

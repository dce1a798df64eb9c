package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.json.JsonTape;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captured Debezium traffic, with the rows that it must leave. */
public record Case(String name, String folder) {
  private static final Path RESOURCES =
      Path.of(System.getProperty("tidemark.root", ".."), "fixtures");

  /** The events show what they leave out, so these have to end as the database's own table. */
  private static final Set<String> SETTLED =
      Set.of("pg-add-column-default", "pg-resnapshot", "pg-toast-key-change");

  public Case(String name) {
    this(name, "cases");
  }

  /** One of the streams that are easy to get wrong. */
  public static Case odd(String name) {
    return new Case(name, "odd-streams");
  }

  public static List<Case> all() {
    return all("cases");
  }

  public static List<Case> all(String folder) {
    return Stream.of(
            requireNonNull(RESOURCES.resolve(folder).toFile().listFiles(File::isDirectory)))
        .map(File::getName)
        .sorted()
        .map(name -> new Case(name, folder))
        .toList();
  }

  public List<Message> events() {
    return lines("events.jsonl").stream()
        .map(
            line ->
                member(line, "payload") != null
                    ? new Message(null, line)
                    : new Message(member(line, "key"), member(line, "value")))
        .toList();
  }

  public Path eventsFile() {
    return RESOURCES.resolve(folder).resolve(name).resolve("events.jsonl");
  }

  public List<JsonNode> expected() {
    return lines(SETTLED.contains(name) ? "source-table.jsonl" : "expected.jsonl").stream()
        .map(line -> Json.read(line, JsonNode.class))
        .toList();
  }

  /** The options that the case needs. */
  public String[] options() {
    return name.endsWith("schemaless")
        ? new String[] {"--column-type", "InvoiceDate=timestamp"}
        : description().path("options").valueStream().map(JsonNode::asText).toArray(String[]::new);
  }

  public JsonNode description() {
    return Json.read(String.join("\n", lines("case.json")), JsonNode.class);
  }

  /** Columns that the source dropped are not compared. */
  public void check(List<JsonNode> rows) {
    List<String> columns = new ArrayList<>();
    expected().get(0).fieldNames().forEachRemaining(columns::add);
    assertThat(
            rows.stream().<JsonNode>map(row -> row.<ObjectNode>deepCopy().retain(columns)).toList())
        .as(name)
        .containsExactlyInAnyOrderElementsOf(expected());
  }

  /** The member's own text, so that no number is printed anew. */
  private static @Nullable String member(String line, String name) {
    JsonTape json = new JsonTape();
    int value = json.member(json.parse(line.getBytes(UTF_8)), name);
    return json.isNull(value) ? null : json.text(value);
  }

  private List<String> lines(String file) {
    try {
      return Files.readAllLines(RESOURCES.resolve(folder).resolve(name).resolve(file));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public String toString() {
    return name;
  }
}

package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.common.Json;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.query.SpelledTable;
import dev.tidemark.table.Lake;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Checks the reference against the databases' own final tables, with no part of the job. */
class TopicReferenceTest {
  private static final TopicReference.Coverage WHOLE =
      new TopicReference.Coverage(false, true, false);
  private static final Schema NOTES =
      new Schema(
          List.of(
              Types.NestedField.required(1, "id", Types.IntegerType.get()),
              Types.NestedField.optional(2, "n", Types.IntegerType.get()),
              Types.NestedField.optional(3, "note", Types.StringType.get())),
          Set.of(1));

  @TempDir static Path home;
  private static Lake lake;
  private static int tables;

  @BeforeAll
  static void open() {
    lake = new Lake(home, Map.of());
    lake.checkWritable();
  }

  @AfterAll
  static void close() {
    lake.close();
  }

  static List<Path> cases() throws IOException, URISyntaxException {
    try (Stream<Path> folders = Files.list(Path.of("../fixtures/cases"))) {
      return folders.filter(Files::isDirectory).sorted().toList();
    }
  }

  @ParameterizedTest
  @MethodSource("cases")
  void endsEveryCaseAsExpectedInAnyOrder(Path folder) throws IOException {
    List<String> expected = Files.readAllLines(folder.resolve("expected.jsonl"));
    List<JsonNode> events = new ArrayList<>();
    for (String line : Files.readAllLines(folder.resolve("events.jsonl"))) {
      events.add(Trees.EXACT.readTree(line));
    }
    Path typed =
        folder.endsWith("pg-basic-schemaless") ? folder.resolveSibling("pg-basic") : folder;
    Table table = table(schema(typed, json(expected.get(0))), expected.toArray(String[]::new));
    if (folder.endsWith("pg-add-column")) {
      // The expected rows leave out the column that the source dropped.
      events.forEach(
          event ->
              event.findParents("Country").forEach(row -> ((ObjectNode) row).remove("Country")));
    }
    Map<String, List<JsonNode>> orders = new LinkedHashMap<>();
    orders.put("in order", events);
    orders.put("twice", Stream.concat(events.stream(), events.stream()).toList());
    orders.put("reversed", new ArrayList<>(events));
    Collections.reverse(orders.get("reversed"));
    for (int seed = 0; seed < 6; seed++) {
      List<JsonNode> shuffled = new ArrayList<>(orders.get(seed % 2 == 0 ? "in order" : "twice"));
      Collections.shuffle(shuffled, new Random(seed));
      orders.put("shuffled " + seed, shuffled);
    }

    orders.forEach(
        (order, sent) -> {
          Findings findings =
              compare(table, sent, new TopicReference.Coverage(order.endsWith("3"), true, false));
          assertThat(findings.examples).as(order).isEmpty();
          assertThat(findings.sourceRows).isEqualTo(expected.size());
        });

    // Its own fixes must add up to the same rows.
    List<JsonNode> fixes = new ArrayList<>();
    compare(
        table(table.schema()),
        events,
        List.of(),
        WHOLE,
        new Findings(0, new Fixes(line -> fixes.add(json(line)))));
    assertThat(compare(table, fixes, WHOLE).examples).isEmpty();
  }

  @Test
  void namesMissingExtraDifferentAndDoubledKeys() {
    Table table =
        table(NOTES, "{\"id\":2,\"n\":7,\"note\":\"a\"}", "{\"id\":3}", "{\"id\":4}", "{\"id\":4}");
    Findings findings =
        compare(
            table,
            List.of(
                update(1, 1, "'n':1"), update(2, 2, "'n':2,'note':'a'"), update(4, 3, "'n':null")),
            WHOLE);

    assertThat(new VerifyReport("t", "s", findings).json().get("examples"))
        .containsExactly(
            json("{'kind':'missing','key':{'id':1}}"),
            json("{'kind':'different','key':{'id':2},'source':{'n':2},'table':{'n':7}}"),
            json("{'kind':'extra','key':{'id':3}}"),
            json("{'kind':'repeated','key':{'id':4}}"));
  }

  @Test
  void noticesAValueThatHasNoColumnAndAStoredPlaceholder() {
    String placeholder = "\"__debezium_unavailable_value\"";
    Table table = table(NOTES, "{\"id\":1}", "{\"id\":2,\"note\":" + placeholder + "}");

    assertThat(
            compare(
                    table,
                    List.of(update(1, 1, "'added':5"), update(2, 2, "'note':" + placeholder)),
                    WHOLE)
                .byColumn)
        .containsOnlyKeys("added", "note");
  }

  @Test
  void aStaleChangeLosesAlthoughItWasEmittedLast() {
    JsonNode stale = update(1, 5, "'n':5");
    ((ObjectNode) stale.get("value")).put("ts_ms", 99);

    assertThat(
            compare(
                    table(NOTES, "{\"id\":1,\"n\":9}"),
                    List.of(update(1, 9, "'n':9"), stale),
                    WHOLE)
                .examples)
        .isEmpty();
  }

  @Test
  void aBusyKeyKeepsItsUnchangedValueInEitherOrder() {
    List<JsonNode> events = new ArrayList<>(List.of(update(1, 1, "'n':1,'note':'large'")));
    for (int n = 2; n <= 1_000; n++) {
      events.add(update(1, n, "'n':" + n + ",'note':'__debezium_unavailable_value'"));
    }
    Table wrong = table(NOTES, "{\"id\":1}");
    for (int round = 0; round < 2; round++) {
      assertThat(compare(wrong, events, WHOLE).examples)
          .singleElement()
          .extracting(Findings.Example::source)
          .isEqualTo(json("{'n':1000,'note':'large'}"));
      Collections.reverse(events);
    }
  }

  @Test
  void aLoneTombstoneDeletesOnlyInCompactedOrFlattenedStreams() {
    Table table = table(NOTES, "{\"id\":1,\"n\":1}");
    JsonNode tombstone = json("{'key':{'id':1},'value':null}");
    JsonNode flat = json("{'key':{'id':1},'value':{'id':1,'n':1,'__lsn':4}}");
    List<JsonNode> enveloped = List.of(update(1, 1, "'n':1"), tombstone);

    assertThat(compare(table, enveloped, WHOLE).examples).isEmpty();
    assertThat(
            compare(table, enveloped, new TopicReference.Coverage(true, true, false))
                .count(Findings.Kind.EXTRA))
        .isOne();
    assertThat(compare(table, List.of(flat, tombstone), WHOLE).count(Findings.Kind.EXTRA)).isOne();
    assertThat(compare(table, List.of(flat, tombstone, flat), WHOLE).examples).isEmpty();
  }

  @Test
  void anUpdateOfTheKeyDeletesTheOldOne() {
    JsonNode moved = update(2, 2, "'n':1");
    ((ObjectNode) moved.get("value")).set("before", json("{'id':1}"));

    assertThat(
            compare(
                    table(NOTES, "{\"id\":2,\"n\":1}"),
                    List.of(moved, update(1, 1, "'n':1")),
                    WHOLE)
                .examples)
        .isEmpty();
  }

  @Test
  void plainRowsKeepAbsentColumnsAndFollowTheirRowNumbers() {
    String plain =
        "{'value':{'op':'u','after':{'id':1,'n':%d},'source':{'connector':'tidemark','ts_us':9000,'row':%d}}}";
    List<JsonNode> events =
        List.of(
            update(1, 1, "'n':1,'note':'kept'"),
            json(plain.formatted(3, 2)),
            json(plain.formatted(2, 1)));

    assertThat(compare(table(NOTES, "{\"id\":1,\"n\":3}"), events, WHOLE).examples)
        .singleElement()
        .extracting(Findings.Example::source)
        .isEqualTo(json("{'note':'kept'}"));
  }

  @Test
  void writesNoFixThatWouldBeatALaterRecordOrDeleteARowOfTheExpiredPast() {
    List<String> fixes = new ArrayList<>();
    Findings findings = new Findings(9, new Fixes(fixes::add));
    Table table = table(NOTES, "{\"id\":1,\"n\":0}", "{\"id\":2}");
    compare(
        table,
        List.of(update(1, 1, "'n':1")),
        List.of(update(1, 2, "'n':2")),
        new TopicReference.Coverage(false, false, false),
        findings);

    assertThat(findings.examples)
        .extracting(Findings.Example::kind)
        .containsExactly(Findings.Kind.DIFFERENT, Findings.Kind.UNJUDGED);
    assertThat(fixes).isEmpty();
  }

  private static Findings compare(
      Table table, List<JsonNode> events, TopicReference.Coverage coverage) {
    return compare(table, events, List.of(), coverage, new Findings(9, null));
  }

  private static Findings compare(
      Table table,
      List<JsonNode> events,
      List<JsonNode> later,
      TopicReference.Coverage coverage,
      Findings findings) {
    try (TopicReference reference =
        new TopicReference(ComparedColumns.of(table, Mirror.of(table)), null, findings)) {
      events.forEach(event -> assertThat(reference.add(record(event))).as("readable").isTrue());
      later.forEach(event -> reference.addLater(record(event)));
      reference.compare(table, coverage, new Fixes.ReadAt(Instant.now(), Instant.now()));
    }
    return findings;
  }

  private static ConsumerRecord<byte[], byte[]> record(JsonNode line) {
    return new ConsumerRecord<>("t", 0, 0, bytes(line.path("key")), bytes(line.path("value")));
  }

  private static byte[] bytes(JsonNode json) {
    return Trees.isAbsent(json) ? null : json.toString().getBytes(UTF_8);
  }

  private static JsonNode update(int id, int clock, String columns) {
    return json(
        "{'key':{'id':%d},'value':{'op':'u','after':{'id':%1$d,%s},'ts_ms':%d,'source':{'lsn':%3$d,'ts_ms':%3$d}}}"
            .formatted(id, columns, clock));
  }

  private static JsonNode json(String text) {
    return Json.read(text.startsWith("{'") ? text.replace('\'', '"') : text, JsonNode.class);
  }

  private static Table table(Schema schema, String... rows) {
    SpelledTable table = SpelledTable.create(lake, "silver.t" + tables++, schema);
    if (rows.length > 0) {
      table.append(rows);
    }
    return table.table();
  }

  private static Schema schema(Path folder, JsonNode row) throws IOException {
    Map<String, JsonNode> fields = new LinkedHashMap<>();
    for (String line : Files.readAllLines(folder.resolve("events.jsonl"))) {
      JsonNode value = json(line).at("/value/schema");
      JsonNode after = EventValues.fieldSchema(value, "after");
      (after.isMissingNode() ? value : after)
          .path("fields")
          .forEach(f -> fields.put(f.get("field").asText(), f));
    }
    String key = json(Files.readString(folder.resolve("case.json"))).get("key").toString();
    List<Types.NestedField> columns = new ArrayList<>();
    Set<Integer> ids = new HashSet<>();
    for (Map.Entry<String, JsonNode> column : row.properties()) {
      int id = columns.size() + 1;
      ColumnType parsed = ColumnType.parse(typeName(fields.get(column.getKey())));
      Type type = parsed.type();
      if (key.contains('"' + column.getKey() + '"')) {
        ids.add(id);
        columns.add(Types.NestedField.required(id, column.getKey(), type));
      } else {
        columns.add(Types.NestedField.optional(id, column.getKey(), type, parsed.form().comment()));
      }
    }
    return new Schema(columns, ids);
  }

  private static String typeName(JsonNode field) {
    String type = field.get("type").asText();
    return switch (field.path("name").asText(type).replaceFirst(".*\\.", "")) {
      case "Decimal" -> "decimal(38," + field.at("/parameters/scale").asText() + ")";
      case "Date" -> "date";
      case "Time", "MicroTime" -> "time";
      case "Timestamp", "MicroTimestamp" -> "timestamp";
      case "ZonedTimestamp" -> "timestamptz";
      case "int16", "int32", "Year" -> "int";
      case "int64" -> "long";
      case "bytes" -> "binary";
      case "array" -> "list<string>";
      case "boolean", "float", "double" -> type;
      default -> "string";
    };
  }
}

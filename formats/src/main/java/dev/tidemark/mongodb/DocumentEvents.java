package dev.tidemark.mongodb;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.TypedTape;
import dev.tidemark.json.JsonDocument;
import dev.tidemark.table.Companions;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** Rewrites the events of Debezium's MongoDB connector, whole or flattened, as those of a table. */
public final class DocumentEvents {
  /** Its event says that a document has changed, and not what it holds. */
  public static final String WITHOUT_DOCUMENT = "tidemark.mongodb.no-document";

  private static final String ID = DocumentColumns.ID;
  private static final ObjectMapper JSON =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxStringLength(Limits.RECORD_BYTES).build())
                  .build())
          .enable(com.fasterxml.jackson.core.json.JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  /**
   * What the transformation's {@code add.fields} can add. Any other name is a field, such as {@code
   * __v}.
   */
  private static final Pattern ADDED =
      Pattern.compile(
          "__(op|deleted|ts_[mun]s|(source|transaction|updateDescription)_.*|ord|db|rs|collection|snapshot|connector|name|version|wallTime|lsid|txnNumber|sequence|patch)");

  private final SchemaStore store;
  private final TableSpec spec;
  private final DocumentColumns columns;
  private final TypedTape tape = new TypedTape();

  /**
   * A record as a table's connector would have sent it.
   *
   * @param value null for a tombstone
   * @param flattened whether the stream is one in which a tombstone may be the only sign of a
   *     delete
   */
  public record Rewritten(Image key, @Nullable Image value, boolean flattened) {}

  /** Adds to the store's table the columns that documents need. */
  public DocumentEvents(TableSpec spec, SchemaStore store) {
    this.spec = spec;
    this.store = store;
    this.columns = new DocumentColumns(spec, store);
  }

  @SuppressWarnings("ReferenceEquality")
  public boolean isOf(SchemaStore table) {
    return store == table;
  }

  public static boolean isCollection(@Nullable Schema table) {
    return table != null
        && table.identifierFieldIds().size() == 1
        && Companions.keyNames(table).equals(List.of(ID));
  }

  /** As below, of a record in JSON. */
  public @Nullable Rewritten rewrite(
      byte @Nullable [] key, byte @Nullable [] value, boolean flattened) {
    Image sent = read(value);
    return sent == null
        ? null
        : rewrite(Objects.requireNonNullElse(read(key), Image.NONE), sent, flattened);
  }

  /**
   * Null if the record is not MongoDB's, and else valid until the next call.
   *
   * @param flattened whether its stream is known to be
   */
  public @Nullable Rewritten rewrite(Image key, Image value, boolean flattened) {
    tape.clear();
    JsonNode sentKey = DocumentTrees.of(key.tape(), key.object());
    JsonNode event = DocumentTrees.of(value.tape(), value.object());
    JsonNode id = sentKey.size() == 1 ? sentKey.path("id") : JSON.missingNode();
    if (event.at("/source/connector").asText().equals("mongodb") && event.has("op")) {
      return envelope(id, event);
    }
    boolean mayBe =
        store.schema() == null
            ? spec.key().isEmpty() || spec.key().equals(List.of(ID))
            : isCollection(store.schema());
    if (!mayBe || id.isMissingNode()) {
      return null;
    }
    DocumentValue flatId = DocumentValue.ofFlattened(id, key.type().field("id"));
    if (event.isMissingNode() || event.isNull()) {
      return store.schema() == null
          ? null
          : new Rewritten(
              DocumentTrees.write(
                  tape, columns.row(Map.of(ID, flattened ? flatId : tombstoneId(id, flatId)))),
              null,
              false);
    }
    boolean deletes =
        event.path("__deleted").asText().equals("true") || event.path("__op").asText().equals("d");
    return id.equals(event.get(ID)) || (deletes && store.schema() != null)
        ? flat(flatId, event, value.type(), deletes)
        : null;
  }

  /** Unless the stream is flattened, the key holds the id as extended JSON. */
  private static DocumentValue tombstoneId(JsonNode id, DocumentValue flat) {
    JsonNode extended = id.isTextual() ? parse(id.asText()) : JSON.missingNode();
    return extended.isMissingNode() ? flat : DocumentValue.ofExtended(extended);
  }

  private @Nullable Rewritten envelope(JsonNode id, JsonNode event) {
    String operation = event.path("op").asText();
    if (!operation.matches("[crud]")) {
      return null;
    }
    JsonNode document = inString(event.path("after"));
    JsonNode named =
        document.has(ID)
            ? document.get(ID)
            : id.isMissingNode() ? inString(event.path("before")).path(ID) : inString(id);
    if (named.isMissingNode()) {
      throw new BadRecordException(
          "The event names no document: neither its key nor its after has an _id.");
    }
    Map<String, DocumentValue> fields =
        new LinkedHashMap<>(Map.of(ID, DocumentValue.ofExtended(named)));
    document.forEachEntry((name, value) -> fields.put(name, DocumentValue.ofExtended(value)));
    return event(
        operation, fields, document.isObject(), event.path("source")::path, event::path, false);
  }

  private Rewritten flat(DocumentValue id, JsonNode row, SourceType type, boolean deletes) {
    Map<String, DocumentValue> fields = new LinkedHashMap<>(Map.of(ID, id));
    for (Map.Entry<String, JsonNode> field : row.properties()) {
      if (!deletes && !ADDED.matcher(field.getKey()).matches()) {
        fields.putIfAbsent(
            field.getKey(),
            DocumentValue.ofFlattened(field.getValue(), type.field(field.getKey())));
      }
    }
    return event(
        deletes ? "d" : row.path("__op").asText("u"),
        fields,
        true,
        name ->
            row.has("__source_" + name) || name.startsWith("ts_")
                ? row.path("__source_" + name)
                : row.path("__" + name),
        name -> row.path("__" + name),
        true);
  }

  private Rewritten event(
      String operation,
      Map<String, DocumentValue> fields,
      boolean whole,
      Function<String, JsonNode> source,
      Function<String, JsonNode> times,
      boolean flattened) {
    ObjectNode row = columns.row(fields);
    ObjectNode event = JSON.createObjectNode().put("op", operation);
    ObjectNode clocks =
        event
            .putObject("source")
            .put("connector", whole || operation.equals("d") ? "mongodb.rows" : WITHOUT_DOCUMENT);
    if (!operation.equals("d")) {
      event.set("after", row);
    }
    long millis = source.apply("ts_ms").asLong();
    if (millis > 0) {
      clocks.put("ts_ms", millis);
    }
    // The cluster's time is a second, and a count within it.
    if (millis > 0 && source.apply("ord").asLong(-1) >= 0) {
      clocks.put("lsn", ((millis / 1_000) << Integer.SIZE) | source.apply("ord").asLong());
    }
    clocks.put("snapshot", source.apply("snapshot").asText("false"));
    Stream.of("ts_ms", "ts_us", "ts_ns")
        .filter(name -> times.apply(name).isNumber())
        .forEach(name -> event.set(name, times.apply(name)));
    return new Rewritten(
        DocumentTrees.write(tape, row.deepCopy().retain(ID)),
        DocumentTrees.write(tape, event),
        flattened);
  }

  private static JsonNode inString(JsonNode text) {
    JsonNode inner = text.isTextual() ? parse(text.asText()) : JSON.missingNode();
    if (text.isTextual() && inner.isMissingNode()) {
      throw new BadRecordException("The event's document or key is not extended JSON.");
    }
    return inner;
  }

  /** Missing if it is no JSON. */
  private static JsonNode parse(String text) {
    try {
      return JSON.readTree(text.getBytes(UTF_8));
    } catch (IOException e) {
      return JSON.missingNode();
    }
  }

  /** Null if it is no JSON. */
  private static @Nullable Image read(byte @Nullable [] json) {
    try {
      return json == null ? Image.NONE : new JsonDocument().of(ByteBuffer.wrap(json)).read();
    } catch (BadRecordException e) {
      return null;
    }
  }
}

package dev.tidemark.decode;

import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.ValueTape;
import dev.tidemark.table.Companions;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Makes row images of what only the Kafka key holds: the field by which Debezium tells routed
 * shards apart, or a key that was reduced to its one value.
 */
final class KeyedRows {
  private static final int SHAPES = 64;

  /** The Kafka key's fields that a row of one type lacks, and the type that it has with them. */
  private record Addition(List<String> fields, SourceType type) {}

  private final TableSpec spec;
  private final SchemaStore store;
  private final TypedTape tape = new TypedTape();
  private final Map<SourceType, SourceType> bareTypes = new HashMap<>();

  @SuppressWarnings("IdentityHashMapUsage")
  private final Map<SourceType, Addition> additions = new IdentityHashMap<>();

  private @Nullable Schema table;
  private List<String> keyFields = List.of();

  KeyedRows(TableSpec spec, SchemaStore store) {
    this.spec = spec;
    this.store = store;
  }

  /** The row, with the key columns that stand in the Kafka key alone. Valid until the next call. */
  @SuppressWarnings("ReferenceEquality")
  Image complete(Image row, Image key, List<String> fields) {
    if (fields.size() < 2 || !row.isRow()) {
      return row;
    }
    if (fields != keyFields || store.schema() != table || additions.size() > SHAPES) {
      keyFields = fields;
      table = store.schema();
      additions.clear();
      bareTypes.clear();
    }
    Addition addition = additions.computeIfAbsent(row.type(), type -> addition(row, key));
    if (addition.fields().isEmpty()
        || addition.fields().stream().allMatch(field -> row.member(field) != ValueTape.MISSING)
        || row.tape().size(row.object()) == 0) {
      return row;
    }
    int object = tape.clear().beginObject();
    for (String field : addition.fields()) {
      if (row.member(field) == ValueTape.MISSING) {
        tape.name(field).copy(key.tape(), key.member(field));
      }
    }
    ValueTape from = row.tape();
    for (int child = from.first(row.object());
        child < from.next(row.object());
        child = from.next(child)) {
      tape.copy(from, child);
    }
    tape.close(object);
    return new Image(tape, object, addition.type(), row.flattened(), row.hinted());
  }

  private Addition addition(Image row, Image key) {
    List<String> columns = row.fieldNames();
    List<String> wanted = tableKey();
    List<SourceType.Field> absent =
        key.fields().stream()
            .filter(field -> columns.stream().noneMatch(field.name()::equalsIgnoreCase))
            .toList();
    List<SourceType.Field> added =
        absent.stream()
            .filter(
                field ->
                    wanted.isEmpty()
                        ? !spec.keyIsUnique()
                        : wanted.stream().anyMatch(field.name()::equalsIgnoreCase))
            .toList();
    // A key that has nothing in common with the row is not the row's.
    if (absent.size() == keyFields.size()) {
      return new Addition(List.of(), row.type());
    }
    List<SourceType.Field> all = new ArrayList<>(row.type().fields());
    all.addAll(added);
    return new Addition(
        added.stream().map(SourceType.Field::name).toList(),
        row.isTyped() ? row.type().withFields(all) : row.type());
  }

  /** A row of a key that is one bare value, as ExtractField$Key leaves it; else null. */
  @Nullable Image ofBare(Image key) {
    List<String> columns = tableKey();
    int kind = key.tape().kind(key.object());
    if (columns.size() != 1 || kind == ValueTape.NULL || kind >= ValueTape.ARRAY) {
      return null;
    }
    String column = columns.get(0);
    SourceType type =
        key.type().wire() == SourceType.Wire.ANY
            ? SourceType.BARE
            : bareTypes.computeIfAbsent(
                key.type(),
                bare ->
                    new SourceType(
                        SourceType.Wire.STRUCT,
                        bare.column(),
                        0,
                        List.of(new SourceType.Field(column, bare))));
    int object = tape.clear().beginObject();
    tape.name(column).copy(key.tape(), key.object());
    tape.close(object);
    return new Image(tape, object, type);
  }

  private List<String> tableKey() {
    Schema schema = store.schema();
    return schema == null || schema.identifierFieldIds().isEmpty()
        ? spec.key()
        : Companions.keyNames(schema);
  }
}

package dev.tidemark.mirror;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.Json;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Keeps each column's {@link Form} apart from its comment.
 *
 * <p>In a schema that Tidemark works with, a field's doc names its form, since a field has no other
 * room for one. In the catalog, the forms are table properties, and the docs are the users'
 * comments. A new column starts with its form as its comment, but only to tell its readers.
 */
public final class ColumnForms {
  private ColumnForms() {}

  /** A schema of the catalog's, with the forms in place of its comments. */
  public static Schema read(Schema stored, Mirror mirror) {
    return withDocs(stored, field -> formOf(field, mirror).comment());
  }

  private static Form formOf(NestedField stored, Mirror mirror) {
    return mirror.has(Learned.FORMS_STORED)
        ? mirror.get(Learned.FORM.of(stored.fieldId()))
        : ColumnType.of(stored).form();
  }

  public static boolean hasAny(Schema schema) {
    return fieldsOf(schema).stream().anyMatch(field -> ColumnType.of(field).form() != Form.PLAIN);
  }

  /**
   * Stores the forms of a table that has them only in its comments. That is one of stored format 4
   * or earlier, or one that was just created, since the catalog chooses its field ids.
   */
  public static TableMetadata migrate(TableMetadata table) {
    Mirror mirror = Mirror.of(table);
    if (mirror.has(Learned.FORMS_STORED)) {
      return table;
    }
    Map<Integer, NestedField> latest = new HashMap<>();
    table.schemas().forEach(schema -> latest.putAll(TypeUtil.indexById(schema.asStruct())));
    latest.putAll(TypeUtil.indexById(table.schema().asStruct()));
    return storing(latest.values(), mirror)
        .set(Learned.FORMS_STORED)
        .applyTo(TableMetadata.buildFrom(table))
        .build();
  }

  /** The table with this schema and its forms, and with the comments that users have written. */
  public static TableMetadata write(TableMetadata table, Schema wanted) {
    TableMetadata base = migrate(table);
    Mirror mirror = Mirror.of(base);
    return storing(fieldsOf(wanted), mirror)
        .applyTo(TableMetadata.buildFrom(base))
        .setCurrentSchema(
            withComments(wanted, base.schema(), mirror),
            Math.max(base.lastColumnId(), wanted.highestFieldId()))
        .build();
  }

  private static MirrorEdit storing(Collection<NestedField> fields, Mirror mirror) {
    MirrorEdit edit = new MirrorEdit();
    for (NestedField field : fields) {
      Property<Form> property = Learned.FORM.of(field.fieldId());
      Form form = ColumnType.of(field).form();
      if (form != mirror.get(property)) {
        edit.set(property, form);
      }
    }
    return edit;
  }

  /** A column that gets another type has a new field id, so its comment follows its name. */
  private static Schema withComments(Schema wanted, Schema stored, Mirror mirror) {
    Map<Integer, NestedField> commented = new HashMap<>();
    for (NestedField field : fieldsOf(stored)) {
      if (Objects.equals(field.doc(), formOf(field, mirror).comment())) {
        continue;
      }
      if (wanted.findField(field.fieldId()) != null) {
        commented.put(field.fieldId(), field);
      } else if (field.doc() != null) {
        NestedField heir =
            wanted.findField(mirror.columnOf(stored.findColumnName(field.fieldId()), List.of()));
        if (heir != null) {
          commented.putIfAbsent(heir.fieldId(), field);
        }
      }
    }
    return withDocs(wanted, field -> commented.getOrDefault(field.fieldId(), field).doc());
  }

  private static Collection<NestedField> fieldsOf(Schema schema) {
    return TypeUtil.indexById(schema.asStruct()).values();
  }

  /** Goes through JSON, which keeps all else that a field has in any version of Iceberg. */
  private static Schema withDocs(Schema schema, Function<NestedField, @Nullable String> docs) {
    if (fieldsOf(schema).stream().allMatch(each -> Objects.equals(each.doc(), docs.apply(each)))) {
      return schema;
    }
    JsonNode json = Json.read(SchemaParser.toJson(schema), JsonNode.class);
    setDocs(json, schema, docs);
    return SchemaParser.fromJson(json.toString());
  }

  private static void setDocs(
      JsonNode type, Schema schema, Function<NestedField, @Nullable String> docs) {
    for (JsonNode field : type.path("fields")) {
      String doc = docs.apply(schema.findField(field.path("id").asInt()));
      if (doc == null) {
        ((ObjectNode) field).remove("doc");
      } else {
        ((ObjectNode) field).put("doc", doc);
      }
      setDocs(field.path("type"), schema, docs);
    }
    for (String part : List.of("element", "key", "value")) {
      if (type.has(part)) {
        setDocs(type.path(part), schema, docs);
      }
    }
  }
}

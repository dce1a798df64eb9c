package dev.tidemark.mongodb;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Json;
import dev.tidemark.common.Limits;
import dev.tidemark.common.RejectCause;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mongodb.DocumentValue.Kind;
import dev.tidemark.table.Companions;
import dev.tidemark.table.SchemaMerge;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.EnumUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Finds the column for each of a document's values, and adds those that the table lacks.
 *
 * <p>A field's first type gets a column of the field's name, and each further type one with a
 * suffix. A value goes to the oldest of those that holds it exactly. Columns keep their types, so a
 * value goes to the same one whenever it is read.
 */
final class DocumentColumns {
  static final String ID = "_id";

  private final TableSpec spec;
  private final SchemaStore store;
  private boolean expected;

  DocumentColumns(TableSpec spec, SchemaStore store) {
    this.spec = spec;
    this.store = store;
  }

  /** The row of a document, which has an {@code _id}. */
  ObjectNode row(Map<String, DocumentValue> document) {
    if (!expected) {
      store.expect(document.keySet());
      expected = true;
    }
    return SchemaStore.untilFitting(spec.name(), first -> tryToFit(document, first));
  }

  /** Null if the table lacks a column. It is then read again at first, and changed after that. */
  private @Nullable ObjectNode tryToFit(Map<String, DocumentValue> document, boolean first) {
    Schema table = store.schema();
    Mirror mirror = store.mirror().orElse(spec.chosen());
    List<NestedField> columns = table == null ? List.of() : table.columns();
    List<SchemaMerge.Column> wanted = new ArrayList<>();
    ObjectNode row = Json.MAPPER.createObjectNode();
    document.forEach(
        (field, value) -> {
          String name =
              mirror.columnOf(field, document.keySet())
                  + (mirror.isPrivate(field) || !looksLikeSibling(field) ? "" : "_");
          if (mirror.isLeftOut(field) && !field.equals(ID)) {
            return;
          }
          if (mirror.isPrivate(field)) {
            row.set(
                field,
                value.kind() == Kind.NULL || value.plain().isValueNode()
                    ? value.plain()
                    : TextNode.valueOf(value.extended().toString()));
            if (named(columns, name) == null) {
              wanted.add(
                  new SchemaMerge.Column(
                      name, new ColumnType(Types.StringType.get(), Form.HASHED), false));
            }
          } else if (field.equals(ID)) {
            id(value, columns, mirror, row, wanted);
          } else if (value.kind() != Kind.NULL) {
            place(name, value, columns, row, wanted);
          }
        });
    if (wanted.isEmpty()) {
      return row;
    }
    if (first) {
      store.reload();
    } else {
      change(table, mirror, wanted);
    }
    return null;
  }

  private void place(
      String name,
      DocumentValue value,
      List<NestedField> columns,
      ObjectNode row,
      List<SchemaMerge.Column> wanted) {
    NestedField own = named(columns, name);
    ColumnType declared = spec.columnTypes().get(name);
    List<NestedField> candidates =
        columns.stream()
            .filter(column -> column.name().equals(name) || isSibling(column.name(), name))
            .sorted(Comparator.comparingInt(NestedField::fieldId))
            .toList();
    for (NestedField column : candidates) {
      JsonNode spelled = value.spelledFor(ColumnType.of(column));
      if (spelled != null) {
        if (row.replace(column.name(), spelled) != null) {
          throw new BadRecordException(
              "Two of the document's fields would go to the column "
                  + column.name()
                  + ". Rename one in the connector.");
        }
        return;
      }
    }
    ColumnType type = value.type();
    if (own == null || ColumnType.of(own).form() == Form.UNTYPED) {
      // While a table is tried out, a later document may yet tell what an empty array or document
      // holds.
      if (!value.isBlank() || !store.isDraft()) {
        wanted.add(new SchemaMerge.Column(name, declared == null ? type : declared, own != null));
      }
    } else if (own.type().isStructType()
        && value.kind() == Kind.STRUCT
        && !value.newFields(own.type().asStructType()).isEmpty()) {
      wanted.add(
          new SchemaMerge.Column(
              name,
              ColumnType.of(Types.StructType.of(value.newFields(own.type().asStructType()))),
              false));
    } else {
      boolean asText = type.form() == Form.DOCUMENT || type.type().isNestedType();
      String sibling =
          name + "__" + (asText ? Kind.JSON : value.kind()).name().toLowerCase(Locale.ROOT);
      if (named(columns, sibling) != null) {
        throw new BadRecordException(
            "The field "
                + name
                + " needs the column "
                + sibling
                + ", which another field has. Rename one in the connector.");
      }
      wanted.add(new SchemaMerge.Column(sibling, asText ? DocumentValue.AS_JSON : type, false));
    }
  }

  /** Such a field's column gets one more underscore, so that no other field's values go there. */
  private static boolean looksLikeSibling(String field) {
    return field.contains("__")
        && EnumUtils.isValidEnumIgnoreCase(
            Kind.class, StringUtils.substringAfterLast(StringUtils.stripEnd(field, "_"), "__"));
  }

  private static boolean isSibling(String column, String field) {
    return column.startsWith(field)
        && column.startsWith("__", field.length())
        && EnumUtils.isValidEnumIgnoreCase(Kind.class, column.substring(field.length() + 2));
  }

  /** Ids of different types never get the same text, since they name different documents. */
  private void id(
      DocumentValue value,
      List<NestedField> columns,
      Mirror mirror,
      ObjectNode row,
      List<SchemaMerge.Column> wanted) {
    NestedField column = named(columns, ID);
    boolean text = value.kind() == Kind.STRING && value.extended().isTextual();
    ColumnType mixed =
        new ColumnType(
            Types.StringType.get(), value.kind() == Kind.OBJECTID ? Form.OBJECT_ID : Form.DOCUMENT);
    if (column == null) {
      wanted.add(
          new SchemaMerge.Column(
              ID,
              spec.columnTypes()
                  .getOrDefault(ID, text || value.kind() == Kind.LONG ? value.type() : mixed),
              false));
      return;
    }
    ColumnType type = ColumnType.of(column);
    if (type.type().typeId() != Type.TypeID.STRING || type.form().isHex()) {
      if (value.spelledFor(type) != null || (type.form().isHex() && value.kind() == Kind.BINARY)) {
        row.set(ID, value.plain());
      } else if (store.isDraft()) {
        wanted.add(new SchemaMerge.Column(ID, mixed, true));
      } else {
        throw TidemarkException.failed(
                "The _id of "
                    + spec.name()
                    + " is "
                    + column.type()
                    + ", and a document has one of another type.")
            .mendedBy(List.of("--retype-column", ID + "=string"));
      }
    } else if (type.form() == Form.PLAIN && !mirror.has(Chosen.RETYPED.of(ID))) {
      row.put(
          ID,
          text && !value.plain().asText().matches("(?s)[{\"].*")
              ? value.plain().asText()
              : text || value.extended().isObject()
                  ? value.extended().toString()
                  : "{\"$value\":" + value.extended() + "}");
    } else {
      row.put(
          ID,
          !text && Set.of(Kind.OBJECTID, Kind.LONG, Kind.STRING).contains(value.kind())
              ? value.plain().asText()
              : value.extended().toString());
    }
  }

  private void change(@Nullable Schema table, Mirror mirror, List<SchemaMerge.Column> wanted) {
    Map<String, SchemaMerge.Column> all = new LinkedHashMap<>();
    // With every column named, none is taken for another that differs only in case.
    for (NestedField column : table == null ? List.<NestedField>of() : table.columns()) {
      if (!Companions.isBookkeeping(column)) {
        all.put(column.name(), new SchemaMerge.Column(column.name(), ColumnType.of(column), false));
      }
    }
    wanted.forEach(column -> all.put(column.name(), column));
    if (all.size() > Limits.COLUMNS
        || all.keySet().stream()
            .anyMatch(name -> name.isBlank() || name.equalsIgnoreCase(Companions.VERSION_COLUMN))) {
      throw new BadRecordException(
          "The document has a field whose name no column can have, or would give the table more"
              + " than "
              + Limits.COLUMNS
              + " columns. Exclude such fields in the connector.");
    }
    List<String> given = mirror.keyForNewTable(spec.key());
    List<String> key = given.isEmpty() ? List.of(ID) : given;
    if (table == null && !all.keySet().containsAll(key)) {
      throw new BadRecordException(
          RejectCause.KEY, "There is no usable key: a collection's key is _id. Leave --key out.");
    }
    boolean anew =
        wanted.stream().anyMatch(column -> column.name().equals(ID) && column.replaces());
    try {
      store.change(
          SchemaMerge.of(
              anew ? null : table, store.lastColumnId(), List.copyOf(all.values()), key));
    } catch (ValidationException | SchemaMerge.IncompatibleException e) {
      throw new BadRecordException("The document's field names clash with each other.");
    }
  }

  private static @Nullable NestedField named(List<NestedField> columns, String name) {
    return columns.stream().filter(column -> column.name().equals(name)).findFirst().orElse(null);
  }
}

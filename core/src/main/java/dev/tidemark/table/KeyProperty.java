package dev.tidemark.table;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.types.Types.NestedField;

/**
 * Keeps a table's key in a property, for a catalog that refuses identifier fields. The rest of
 * Tidemark sees identifier fields all the same.
 */
final class KeyProperty {
  private KeyProperty() {}

  /** The property for this schema; none if it has no key. */
  static MirrorEdit of(Schema schema) {
    return schema.identifierFieldIds().isEmpty()
        ? new MirrorEdit()
        : MirrorEdit.of(Committed.KEY_COLUMNS, Companions.keyNames(schema));
  }

  static Schema withoutKey(Schema schema) {
    return new Schema(schema.schemaId(), schema.columns());
  }

  /** The metadata with the key in each schema that has its columns. */
  static TableMetadata reveal(String name, TableMetadata stored) {
    List<Integer> key = new ArrayList<>();
    for (String column : Mirror.of(stored).get(Committed.KEY_COLUMNS)) {
      NestedField field = stored.schema().asStruct().field(column);
      if (field == null || field.isOptional()) {
        throw TidemarkException.refused(
            "The key column "
                + column
                + " of "
                + name
                + " was renamed, dropped or made optional by another engine. Change it back, or"
                + " have the table property "
                + Committed.KEY_COLUMNS.name()
                + " name it.");
      }
      key.add(field.fieldId());
    }
    JsonNode json = Json.read(TableMetadataParser.toJson(stored), JsonNode.class);
    for (JsonNode entry : json.path("schemas")) {
      Schema schema = requireNonNull(stored.schemasById().get(entry.path("schema-id").asInt()));
      if (key.stream()
          .map(schema::findField)
          .allMatch(field -> field != null && field.isRequired())) {
        ((ObjectNode) entry).set("identifier-field-ids", Json.MAPPER.valueToTree(key));
      }
    }
    return TableMetadataParser.fromJson(stored.metadataFileLocation(), json.toString());
  }
}

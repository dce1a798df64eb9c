package dev.tidemark.job;

import dev.tidemark.common.Doubt;
import dev.tidemark.common.Question;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.Property.Family;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Unless told otherwise, converters write a column's default in place of null. In Avro, a default
 * is in doubt until any record has had null in a field that has one. In JSON, it is in doubt once
 * an event has shown that nulls are replaced.
 */
final class NullDefaults {
  private final Map<String, String> signs = new HashMap<>();
  private boolean unsettled;

  /** Takes the properties that a task wants set. Returns whether they hold a new sign. */
  boolean add(Map<String, String> properties) {
    int known = signs.size();
    properties.forEach(
        (name, time) -> {
          if (isSign(name)) {
            signs.put(name, time);
          }
        });
    boolean news = signs.size() > known;
    unsettled |= news;
    return news;
  }

  private static boolean isSign(String property) {
    return property.equals(Learned.AVRO_NULL_SEEN.name())
        || property.equals(Learned.JSON_NULLS_REPLACED.name())
        || Learned.AVRO_DEFAULT_SEEN.includes(property)
        || Learned.JSON_DEFAULT_SEEN.includes(property);
  }

  @Nullable Question question(Lake lake, TableSpec spec) {
    Table table = unsettled ? lake.find(spec.name()) : null;
    if (table == null) {
      return null;
    }
    Mirror mirror = Mirror.of(table).orElse(spec.withProperties(signs).chosen());
    List<String> inAvro = columns(mirror, Learned.AVRO_DEFAULT_SEEN);
    List<String> inJson = columns(mirror, Learned.JSON_DEFAULT_SEEN);
    Question found =
        !inAvro.isEmpty() && !mirror.has(Learned.AVRO_NULL_SEEN)
            ? about("Avro records", inAvro, "ignore.default.for.nullables to true")
            : !inJson.isEmpty() && mirror.has(Learned.JSON_NULLS_REPLACED)
                ? about("Events", inJson, "replace.null.with.default to false")
                : null;
    unsettled = found != null && !mirror.accepts(Doubt.DEFAULTS_FOR_NULLS);
    return unsettled ? found : null;
  }

  private static List<String> columns(Mirror mirror, Family<?> seen) {
    return mirror.members(seen).stream().filter(column -> !mirror.isLeftOut(column)).toList();
  }

  private static Question about(String records, List<String> columns, String setting) {
    return Question.open(
        ("%s have the default of %s, which their converter may have written in place of null. To"
                + " prevent that, set the converter's %s and take a new snapshot. The remedy takes"
                + " the values as they are, and verify --jdbc-url then names any that are wrong.")
            .formatted(records, String.join(", ", columns), setting),
        Doubt.DEFAULTS_FOR_NULLS.accept());
  }
}

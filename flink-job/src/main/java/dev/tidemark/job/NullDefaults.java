package dev.tidemark.job;

import dev.tidemark.avro.AvroRecords;
import dev.tidemark.common.Doubt;
import dev.tidemark.common.Question;
import dev.tidemark.decode.ReplacedNulls;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Unless told otherwise, converters write a column's default in place of null. In Avro, a default
 * is in doubt until any record has had null in a field that has one. In JSON, it is in doubt once
 * an event has shown that nulls are replaced.
 */
final class NullDefaults {
  private static final List<String> SIGNS =
      List.of(
          AvroRecords.NULL_SEEN,
          AvroRecords.DEFAULT_SEEN,
          ReplacedNulls.PROVED,
          ReplacedNulls.DEFAULT_SEEN);

  private final Set<String> signs = new HashSet<>();
  private boolean unsettled;

  /** Takes the properties that a task wants set. Returns whether they hold a new sign. */
  boolean add(Map<String, String> properties) {
    boolean news = false;
    for (String property : properties.keySet()) {
      news |= SIGNS.stream().anyMatch(property::startsWith) && signs.add(property);
    }
    unsettled |= news;
    return news;
  }

  @Nullable Question question(Lake lake, TableSpec spec) {
    Table table = unsettled ? lake.find(spec.name()) : null;
    if (table == null) {
      return null;
    }
    TableRules rules = TableRules.of(spec, table.properties());
    List<String> all = Stream.concat(signs.stream(), table.properties().keySet().stream()).toList();
    List<String> inAvro = columns(all, AvroRecords.DEFAULT_SEEN, rules);
    List<String> inJson = columns(all, ReplacedNulls.DEFAULT_SEEN, rules);
    Question found =
        !inAvro.isEmpty() && !all.contains(AvroRecords.NULL_SEEN)
            ? about("Avro records", inAvro, "ignore.default.for.nullables to true")
            : !inJson.isEmpty() && all.contains(ReplacedNulls.PROVED)
                ? about("Events", inJson, "replace.null.with.default to false")
                : null;
    unsettled = found != null && !rules.accepts(Doubt.DEFAULTS_FOR_NULLS);
    return unsettled ? found : null;
  }

  private static List<String> columns(List<String> signs, String prefix, TableRules rules) {
    return signs.stream()
        .filter(sign -> sign.startsWith(prefix))
        .map(sign -> sign.substring(prefix.length()))
        .filter(column -> !rules.isLeftOut(column))
        .distinct()
        .sorted()
        .toList();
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

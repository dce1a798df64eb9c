package dev.tidemark.commit;

import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Erasures;
import dev.tidemark.table.Lake;
import dev.tidemark.table.SchemaStore;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.UnmatchedRules;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The schema of a real table, which is created when the first row needs it. */
public final class CatalogSchema implements SchemaStore {
  private static final Logger LOG = LoggerFactory.getLogger(CatalogSchema.class);

  private final Lake lake;
  private final TableSpec spec;
  private Mirror mirror = Mirror.NONE;
  private final Set<String> matched = new HashSet<>();
  private @Nullable Erasures erasures;
  private int lastColumnId;
  private @Nullable Schema schema;

  public CatalogSchema(Lake lake, TableSpec spec) {
    this.lake = lake;
    this.spec = spec;
    reload();
  }

  @Override
  public @Nullable Schema schema() {
    return schema;
  }

  @Override
  public int lastColumnId() {
    return lastColumnId;
  }

  @Override
  public Mirror mirror() {
    return mirror;
  }

  @Override
  public void edit(MirrorEdit edit) {
    Commits.apply(lake.load(spec.name()), edit::applyTo);
    reload();
  }

  @Override
  public void reload() {
    Table table = lake.find(spec.name());
    mirror = lake.mirror(spec.name(), table);
    schema = table == null ? null : table.schema();
    lastColumnId = table == null ? 0 : Lake.metadata(table).lastColumnId();
  }

  @Override
  public Erasures erasures() {
    if (erasures == null) {
      erasures = ErasedTable.load(lake, spec.name(), mirror);
    }
    return erasures;
  }

  @Override
  public void expect(Collection<String> fields) {
    if (unmatched().isEmpty()) {
      return;
    }
    // Another task may have seen the column meanwhile.
    reload();
    UnmatchedRules rules = new UnmatchedRules(spec, mirror);
    List<String> lacking = rules.lacking(fields);
    for (String name : unmatched()) {
      if (lacking.contains(name) && !(rules.isShared(name) && isInAnotherTable(name))) {
        throw rules.refusal(name, fields);
      }
      matched.add(name);
    }
  }

  private boolean isInAnotherTable(String column) {
    return lake.tableNames().stream()
        .map(lake::find)
        .anyMatch(table -> Mirror.of(table).has(Learned.SENT.of(column)));
  }

  @Override
  public List<String> unmatched() {
    return new UnmatchedRules(spec, mirror)
        .names().stream().filter(name -> !matched.contains(name)).toList();
  }

  @Override
  public void change(Schema wanted) {
    Schema read = schema;
    Table table = read == null ? null : lake.find(spec.name());
    if (read == null) {
      Tables.create(lake, spec, wanted);
    } else if (table != null) {
      Commits.apply(
          table,
          staged -> {

            // After any other change of the schema, the caller works out its own again.
            if (staged.schema().sameSchema(read)
                && Lake.metadata(staged).lastColumnId() == lastColumnId) {
              Tables.setSchema(staged, keepingPartitions(staged, wanted));
            }
          });
      LOG.info("The schema of {} is now {}", spec.name(), table.schema().asStruct());
    }
    reload();
  }

  /** A column of nulls that partitions the table cannot be replaced, and so stays a string. */
  private static Schema keepingPartitions(Table now, Schema wanted) {
    Set<Integer> lost =
        now.specs().values().stream()
            .flatMap(each -> each.fields().stream())
            .map(PartitionField::sourceId)
            .filter(id -> wanted.findField(id) == null && now.schema().findField(id) != null)
            .collect(Collectors.toSet());
    return lost.isEmpty()
        ? wanted
        : new Schema(
            now.schema().columns().stream()
                .map(
                    column ->
                        lost.contains(column.fieldId())
                            ? NestedField.optional(column.fieldId(), column.name(), column.type())
                            : column)
                .toList(),
            now.schema().identifierFieldIds());
  }
}

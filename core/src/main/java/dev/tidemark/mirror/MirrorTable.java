package dev.tidemark.mirror;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.relocated.com.google.common.collect.Maps;
import org.jspecify.annotations.Nullable;

/**
 * A handle on a table, whose schemas have the {@link ColumnForms} and none of the users' comments.
 * Only the schemas in its {@link TableMetadata} are as the catalog has them.
 */
public class MirrorTable extends BaseTable {
  private static final long serialVersionUID = 1L;

  private transient volatile @Nullable Read last;

  /** The schemas that were read of one version, which is known by its map of properties. */
  private record Read(Map<String, String> version, Map<Integer, Schema> schemas) {}

  public MirrorTable(TableOperations operations, String name) {
    super(operations, name);
  }

  @Override
  public Schema schema() {
    TableMetadata now = operations().current();
    return read(now, now.schema());
  }

  @Override
  public Map<Integer, Schema> schemas() {
    TableMetadata now = operations().current();
    return Maps.transformValues(now.schemasById(), stored -> read(now, stored));
  }

  @SuppressWarnings("ReferenceEquality")
  private Schema read(TableMetadata now, Schema stored) {
    Read known = last;
    if (known == null || known.version != now.properties()) {
      known = new Read(now.properties(), new ConcurrentHashMap<>());
      last = known;
    }
    return known.schemas.computeIfAbsent(
        stored.schemaId(), id -> ColumnForms.read(stored, Mirror.of(now)));
  }
}

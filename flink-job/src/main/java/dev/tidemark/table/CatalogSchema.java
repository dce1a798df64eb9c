package dev.tidemark.table;

import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The schema of a real table, which is created when the first row needs it. */
public final class CatalogSchema implements SchemaStore {
  private static final Logger LOG = LoggerFactory.getLogger(CatalogSchema.class);

  private final Lake lake;
  private final TableSpec spec;
  private @Nullable Table table;
  private @Nullable TableMetadata metadata;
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
    return metadata == null ? 0 : metadata.lastColumnId();
  }

  @Override
  public void reload() {
    table = lake.find(spec.name());
    metadata = table == null ? null : WriteMark.metadata(table);
    schema = metadata == null ? null : metadata.schema();
  }

  @Override
  public void change(Schema wanted) {
    if (table == null || metadata == null) {
      Tables.create(lake, spec, wanted);
    } else {
      int lastId = Math.max(metadata.lastColumnId(), wanted.highestFieldId());
      try {
        ((HasTableOperations) table)
            .operations()
            .commit(
                metadata,
                TableMetadata.buildFrom(metadata).setCurrentSchema(wanted, lastId).build());
        LOG.info("The schema of {} is now {}", spec.name(), wanted.asStruct());
      } catch (CommitFailedException e) {
        LOG.debug("Another commit came first", e);
      }
    }
    reload();
  }
}

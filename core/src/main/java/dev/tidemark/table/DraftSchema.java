package dev.tidemark.table;

import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/** A schema that evolves in memory only, for trying records out. */
public final class DraftSchema implements SchemaStore {
  private final boolean draft;
  private Mirror mirror;
  private @Nullable Schema schema;
  private int lastColumnId;
  private Erasures erasures = new Erasures();

  public DraftSchema(@Nullable Table table) {
    this(table, Mirror.of(table));
  }

  /** With the rules that wait for a table which does not exist yet. */
  public DraftSchema(@Nullable Table table, Mirror stored) {
    draft = table == null;
    mirror = stored;
    if (table != null) {
      schema = table.schema();
      lastColumnId = Lake.metadata(table).lastColumnId();
    }
  }

  /** Has the records tried against these erased rows too. */
  public void keepOut(Erasures erased) {
    erasures = erased;
  }

  @Override
  public Erasures erasures() {
    return erasures;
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
    mirror = mirror.after(edit);
  }

  @Override
  public void reload() {}

  @Override
  public void change(Schema wanted) {
    schema = wanted;
    lastColumnId = Math.max(lastColumnId, wanted.highestFieldId());
  }

  @Override
  public boolean isDraft() {
    return draft;
  }
}

package dev.tidemark.commit;

import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.NewFiles;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.scan.LiveRows;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StringType;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the known files from growing a table's metadata. A file is remembered by table properties,
 * since only those are committed together with its rows. Once there are many, they become rows of a
 * companion. They are added there before they are removed here, so a reader that looks at the table
 * first misses none.
 */
public final class EarlierFiles {
  /** Most files have two. */
  static final int MOST_PROPERTIES = 200;

  private static final Schema SCHEMA =
      new Schema(
          NestedField.required(1, "table_uuid", StringType.get()),
          NestedField.required(2, "property", StringType.get(), "names a file by a hash"),
          NestedField.required(3, "first_sent", StringType.get()));

  private EarlierFiles() {}

  /** The times that any of these properties of {@code main} had when they were moved. */
  public static List<Instant> timesOf(
      TableOpener lake, String name, Table main, Collection<String> properties) {
    List<Instant> times = new ArrayList<>();
    Table stored = find(lake, name, main);
    if (stored != null) {
      forEach(stored, main, properties, (property, time) -> times.add(Instant.parse(time)));
    }
    return times;
  }

  /** Moves the properties if there are too many, and returns whether it has. */
  static boolean takeOver(Lake lake, TableSpec spec, Table main) {
    Map<String, String> files = Mirror.of(main).recentFiles().spelled();
    if (files.size() < MOST_PROPERTIES) {
      return false;
    }
    Table found = find(lake, spec.name(), main);
    Table stored = found == null ? create(lake, spec) : found;
    // After a kill or a replay, it has some of them already.
    Map<String, String> missing = new HashMap<>(files);
    forEach(stored, main, files.keySet(), missing::remove);
    if (!missing.isEmpty()) {
      DataFile file = write(stored, uuidOf(main), missing);
      CommandCommit.commitCompanion(stored, staged -> new FileChanges().adding(List.of(file)));
    }
    Commits.apply(
        main,
        staged -> {
          Map<String, String> moved = new HashMap<>(files);
          moved.keySet().removeAll(Mirror.of(staged).news(files).keySet());
          MirrorEdit.of(Learned.EARLIER_FILES, uuidOf(stored))
              .removeAll(moved.keySet())
              .applyTo(staged);
        });
    return true;
  }

  /** Null if nothing has been moved yet. */
  private static @Nullable Table find(TableOpener lake, String name, Table main) {
    String uuid = Mirror.of(main).find(Learned.EARLIER_FILES);
    Table stored = uuid == null ? null : lake.find(Companions.knownFiles(name));
    if (uuid != null && (stored == null || !uuid.equals(uuidOf(stored)))) {
      throw TidemarkException.refused(
          ("%s was dropped or replaced, so a file that %s has had could undo later changes. Restore"
                  + " it; or, to have such files taken as new, remove the table property %s with"
                  + " another engine.")
              .formatted(Companions.knownFiles(name), name, Learned.EARLIER_FILES.name()));
    }
    return stored;
  }

  private static Table create(Lake lake, TableSpec spec) {
    Table stored = Tables.companion(lake, spec, Companions.knownFiles(spec.name()), SCHEMA);
    if (stored.schema().findField("first_sent") == null) {
      throw TidemarkException.refused(
          "Tidemark needs the name %s for the files that it knows, and another table has it. Rename that."
              .formatted(Companions.knownFiles(spec.name())));
    }
    return stored;
  }

  /** A table that is made anew under its name knows none of the former one's files. */
  private static void forEach(
      Table stored, Table main, Collection<String> properties, BiConsumer<String, String> action) {
    LiveRows.forEach(
        stored,
        stored.currentSnapshot(),
        stored.schema(),
        Expressions.and(
            Expressions.equal("table_uuid", uuidOf(main)), Expressions.in("property", properties)),
        row -> action.accept(row.get(1).toString(), row.get(2).toString()));
  }

  private static DataFile write(Table stored, String owner, Map<String, String> files) {
    Record row = GenericRecord.create(stored.schema());
    return new NewFiles(stored)
        .write(
            stored.schema(),
            stored.spec(),
            null,
            out ->
                files.forEach(
                    (property, time) ->
                        out.accept(
                            row.copy(
                                "table_uuid", owner, "property", property, "first_sent", time))));
  }

  private static String uuidOf(Table table) {
    return Lake.metadata(table).uuid();
  }
}

package dev.tidemark.alter;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.commit.Commits;
import dev.tidemark.debezium.DebeziumEvent;
import dev.tidemark.decode.Privacy;
import dev.tidemark.edit.FileRewrite;
import dev.tidemark.edit.TableEdit;
import dev.tidemark.event.Printed;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Removes what is left of the clear values once {@code alter} has made a column private: in the
 * rejects, the older snapshots and the saved index. It looks for no value, so after a kill any
 * {@code alter} finishes the work.
 */
public final class ClearValues {

  private ClearValues() {}

  /** Whether an {@code alter} has made a column private, and has not yet removed its values. */
  public static boolean areLeft(Lake lake, String name) {
    return !holders(lake, name).isEmpty();
  }

  private static List<Table> holders(Lake lake, String name) {
    return Stream.of(name, Companions.rejects(name))
        .map(lake::find)
        .filter(table -> Mirror.of(table).has(Committed.PURGE_DUE))
        .toList();
  }

  /** Whether the alteration hides any value. */
  static boolean areHiddenBy(Alteration wanted, @Nullable Table table) {
    return !wanted.hashes().isEmpty()
        || !wanted.excludes().isEmpty()
        || (table != null
            && wanted.renames().entrySet().stream()
                .anyMatch(rename -> takesOver(table, rename.getKey(), rename.getValue())));
  }

  /** Whether a private column gets the name of one that is stored in the clear. */
  private static boolean takesOver(Table table, String from, String to) {
    NestedField stored = table.schema().asStruct().caseInsensitiveField(to);
    return Mirror.of(table).isPrivate(from)
        && stored != null
        && ColumnType.of(stored).form() != Form.HASHED;
  }

  static void remove(TableEdit edit, Lake lake, String name) {
    List<Table> holders = holders(lake, name);
    edit.purge(
        () -> {
          Table rejects = lake.find(Companions.rejects(name));
          if (rejects != null) {
            Privacy privacy = privacyOf(lake.mirror(name, lake.find(name)));
            DebeziumEvent event = new DebeziumEvent();
            FileRewrite all = FileRewrite.ofAll(rejects);
            all.commit(all.edit(reject -> scrub(reject, event, privacy)));
          }
        });
    for (Table holder : holders) {
      // Another alter may have hidden one more column meanwhile.
      String done = Mirror.of(holder).get(Committed.PURGE_DUE);
      Commits.apply(
          holder,
          staged -> {
            if (done.equals(Mirror.of(staged).get(Committed.PURGE_DUE))) {
              new MirrorEdit().remove(Committed.PURGE_DUE).applyTo(staged);
            }
          });
    }
  }

  /** A reject that was stored after a column was excluded lacks that column, and is no rename. */
  private static Privacy privacyOf(Mirror mirror) {
    MirrorEdit lenient = new MirrorEdit();
    mirror.members(Learned.SENT).stream()
        .filter(mirror::isExcluded)
        .map(Learned.SENT::of)
        .forEach(lenient::remove);
    return new Privacy(mirror.after(lenient), mirror.find(Chosen.UNAVAILABLE_VALUE));
  }

  private static void scrub(Record reject, DebeziumEvent event, Privacy privacy) {
    ByteBuffer key = (ByteBuffer) reject.getField("key");
    ByteBuffer value = (ByteBuffer) reject.getField("value");
    if (key != null || value != null) {
      Printed kept = privacy.scrub(event.of(key, value));
      reject.setField(
          "key", kept == null || kept.key() == null ? null : ByteBuffer.wrap(kept.key()));
      reject.setField(
          "value", kept == null || kept.value() == null ? null : ByteBuffer.wrap(kept.value()));
      if (kept == null) {
        reject.setField("reason", reject.getField("reason") + " " + Privacy.NOT_KEPT);
      }
    } else if (reject.getField("reason") != null) {
      // Only the reject of a key that another engine has doubled quotes a value.
      reject.setField(
          "reason",
          reject
              .getField("reason")
              .toString()
              .replaceFirst("(?s)^(The table holds) the key .* (more than once)", "$1 a key $2"));
    }
  }
}

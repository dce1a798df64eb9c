package dev.tidemark.table;

import dev.tidemark.common.Patience;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** Where a decoder finds a table's schema, and changes it. */
public interface SchemaStore {
  /** As last read; null if there is no table. */
  @Nullable Schema schema();

  /** The highest field id ever used, which a dropped column may hold. */
  int lastColumnId();

  /** As last read; if there is no table, the rules that wait for it. */
  Mirror mirror();

  /** For a table that exists. */
  void edit(MirrorEdit edit);

  void reload();

  /** As they were when the table was first read. A job starts again after an erasure. */
  default Erasures erasures() {
    return new Erasures();
  }

  /**
   * Is told the fields of a row before anything is made of it. Throws if a rule for a private
   * column has not found that column.
   */
  default void expect(Collection<String> fields) {}

  /** The columns of those rules that have not found theirs so far. */
  default List<String> unmatched() {
    return List.of();
  }

  /**
   * Tries to move to {@code wanted}. Another task may get there first, so read the schema again.
   */
  void change(Schema wanted);

  /** Whether no row has been written yet, so that an inferred type can still be revised. */
  default boolean isDraft() {
    return false;
  }

  /**
   * Repeats an attempt to fit a row to the table, for as long as it returns null.
   *
   * @param attempt is told whether it is the first. That one mostly works, so it builds no policy
   */
  static <T> T untilFitting(String table, Function<Boolean, @Nullable T> attempt) {
    T fitted = attempt.apply(true);
    if (fitted != null) {
      return fitted;
    }
    return Patience.tries(100)
        .untilPresent(() -> Optional.ofNullable(attempt.apply(false)))
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "Other commits keep getting ahead of a change to the schema of " + table));
  }
}

package dev.tidemark.generator;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One thing that happens in a history. It is a record that names tables, columns and rows, so that
 * it prints itself and can be played after any of the steps before it were left out.
 */
interface Step {
  /** Whether it makes sense now. One that does not is passed over. */
  default boolean fits(Trial trial) {
    return !trial.model.tables.isEmpty();
  }

  void play(Trial trial) throws Exception;

  /** Smaller steps that might fail in the same way. */
  default List<Step> simpler() {
    return List.of();
  }

  /** A step on one table. */
  interface OnTable extends Step {
    String table();

    @Override
    default boolean fits(Trial trial) {
      ModelTable table = trial.model.tables.get(table());
      return table != null && fits(trial, table);
    }

    default boolean fits(Trial trial, ModelTable table) {
      return true;
    }

    @Override
    default void play(Trial trial) throws Exception {
      play(trial, trial.model.tables.get(table()));
    }

    void play(Trial trial, ModelTable table) throws Exception;
  }

  /** A step on one of the columns that the source has now. */
  interface OnColumn extends OnTable {
    String column();

    @Override
    default boolean fits(Trial trial, ModelTable table) {
      ModelColumn column = table.column(column());
      return column != null && !column.dropped && fits(trial, table, column);
    }

    boolean fits(Trial trial, ModelTable table, ModelColumn column);

    @Override
    default void play(Trial trial, ModelTable table) throws Exception {
      play(trial, table, requireNonNull(table.column(column())));
    }

    void play(Trial trial, ModelTable table, ModelColumn column) throws Exception;
  }

  /** Each list that lacks one of these. */
  static <T> Stream<List<T>> withoutOne(Collection<T> items) {
    return IntStream.range(0, items.size())
        .mapToObj(
            i -> {
              List<T> fewer = new ArrayList<>(items);
              fewer.remove(i);
              return fewer;
            });
  }
}

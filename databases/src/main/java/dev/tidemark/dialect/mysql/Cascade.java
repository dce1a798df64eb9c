package dev.tidemark.dialect.mysql;

import dev.tidemark.database.QualifiedName;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A change that MySQL logs, and that foreign keys carry on to another table without logging it.
 *
 * @param column the column whose update does so; null for the delete of a row
 */
record Cascade(QualifiedName table, @Nullable String column) {
  /** One column of a foreign key, with its rules as MySQL names them. */
  record Reference(
      QualifiedName child,
      String childColumn,
      QualifiedName parent,
      String parentColumn,
      String onDelete,
      String onUpdate) {}

  /** Every change that can reach the table, through any number of foreign keys. */
  static List<Cascade> into(QualifiedName table, List<Reference> references) {
    Deque<Cascade> open = new ArrayDeque<>();
    for (Reference key : references) {
      if (key.child().equals(table)) {
        open.addAll(new Cascade(table, null).causes(key));
        open.addAll(new Cascade(table, key.childColumn()).causes(key));
      }
    }
    Set<Cascade> found = new LinkedHashSet<>();
    while (!open.isEmpty()) {
      Cascade next = open.remove();
      if (found.add(next)) {
        references.forEach(key -> open.addAll(next.causes(key)));
      }
    }
    return List.copyOf(found);
  }

  /** The changes of the key's parent from which this one follows. */
  private List<Cascade> causes(Reference key) {
    Cascade delete = new Cascade(key.parent(), null);
    if (!key.child().equals(table)) {
      return List.of();
    }
    if (column == null) {
      return key.onDelete().equals("CASCADE") ? List.of(delete) : List.of();
    }
    List<Cascade> causes = new ArrayList<>();
    if (column.equalsIgnoreCase(key.childColumn())) {
      if (key.onDelete().equals("SET NULL")) {
        causes.add(delete);
      }
      if (key.onUpdate().equals("CASCADE") || key.onUpdate().equals("SET NULL")) {
        causes.add(new Cascade(key.parent(), key.parentColumn()));
      }
    }
    return causes;
  }
}

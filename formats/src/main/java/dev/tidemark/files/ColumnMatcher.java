package dev.tidemark.files;

import dev.tidemark.change.ColumnType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Matches a file's column names to those of the table, the key and the declared types. */
final class ColumnMatcher {
  private static final int LISTED = 30;

  private ColumnMatcher() {}

  /** The name under which each of the file's columns is stored. */
  static List<String> storedNames(List<String> spelled, FileOptions options) throws Refusal {
    List<Collection<String>> known =
        List.of(
            options.tableTypes().keySet(), options.keyInFile(), options.declaredTypes().keySet());
    // A name that the file has exactly is taken, and cannot be a near match for another column.
    Map<String, String> free = new HashMap<>();
    Set<String> settled = new HashSet<>();
    Set<String> seen = new HashSet<>();
    for (Collection<String> names : known) {
      List<String> fresh = names.stream().filter(name -> !seen.contains(Names.fold(name))).toList();
      for (String name : fresh) {
        if (spelled.contains(name)) {
          settled.add(name);
        } else {
          free.putIfAbsent(Names.fold(name), name);
        }
      }
      fresh.forEach(name -> seen.add(Names.fold(name)));
    }
    List<String> stored = new ArrayList<>();
    for (String name : spelled) {
      boolean keep = name.isEmpty() || settled.contains(name) || name.equalsIgnoreCase("_op");
      String match = keep ? name : free.getOrDefault(Names.fold(name), name);
      if (!match.isEmpty() && stored.contains(match)) {
        throw new Refusal(
            "columns "
                + (stored.indexOf(match) + 1)
                + " and "
                + (stored.size() + 1)
                + " are both named "
                + Refusal.quote(match)
                + ". Rename one.");
      }
      stored.add(match);
    }
    return stored;
  }

  /** The table's type for a column, else the declared one, else null. */
  static @Nullable ColumnType fixedType(String name, FileOptions options) {
    ColumnType stored = options.tableTypes().get(name);
    if (stored != null && stored.form() != ColumnType.Form.UNTYPED) {
      return stored;
    }
    if (options.hashed().stream().anyMatch(name::equalsIgnoreCase)) {
      // The table will hold text. A type for the first file alone would give a cell two hashes.
      return ColumnType.of(Types.StringType.get());
    }
    String declared = Names.find(name, options.declaredTypes().keySet());
    return declared == null ? null : options.declaredTypes().get(declared);
  }

  static Refusal noKey(FileOptions options, List<String> names) {
    String columns =
        " Its columns seem to be "
            + names.stream().limit(LISTED).map(Refusal::quote).collect(Collectors.joining(", "))
            + (names.size() > LISTED ? " and more." : ".");
    if (options.key().isEmpty()) {
      return new Refusal(
          "it has no usable key. Name the columns that identify a row with --key." + columns);
    }
    List<String> missing =
        options.key().stream()
            .filter(
                name ->
                    Names.find(name, names) == null
                        && (options.numberLines() == null
                            || !Names.alike(name, options.numberLines())))
            .toList();
    String numbering =
        missing.size() == 1 && options.key().size() > 1 && options.numberLines() == null
            ? ". To change single rows, add that column to the file. Only if the file holds all the"
                + " rows that share the rest of the key, in their order, can --number-lines "
                + missing.get(0)
                + " number them."
            : ".";
    return new Refusal(
        "it has no usable key, since it lacks the key column "
            + String.join(", ", missing)
            + ". Check --key and the header"
            + numbering
            + columns);
  }
}

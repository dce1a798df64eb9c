package dev.tidemark.database;

import dev.tidemark.common.Hash;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a table consists of. Some statements change a table's rows without logging a change for any
 * of them, and show only here.
 *
 * @param parts a description of each column, partition and the like, and whether it gave the table
 *     values when it was added
 * @param storage changes whenever the table is rewritten, also by a statement that changes no row
 * @param revision changes whenever a column is altered
 */
public record TableShape(Map<String, Boolean> parts, String storage, String revision) {
  /** The stored form: hashes of the storage, of the revision and of each part. */
  public String encode() {
    return Stream.concat(Stream.of(storage, revision), parts.keySet().stream().sorted())
        .map(TableShape::hash)
        .collect(Collectors.joining(" "));
  }

  /** Whether the log holds all that has happened to the rows since the table had that shape. */
  public boolean followsFrom(String encoded) {
    List<String> earlier = List.of(encoded.split(" "));
    if (earlier.size() < 2
        || (!earlier.get(0).equals(hash(storage)) && !earlier.get(1).equals(hash(revision)))) {
      return false;
    }
    Set<String> left = new HashSet<>(earlier.subList(2, earlier.size()));
    for (Map.Entry<String, Boolean> part : parts.entrySet()) {
      if (!left.remove(hash(part.getKey())) && part.getValue()) {
        return false;
      }
    }
    return left.isEmpty();
  }

  public static String columnNamed(String name) {
    return "column " + name;
  }

  /**
   * Adds to a stored shape a column that the log has shown. If the table then lacks it, it was
   * renamed or dropped unseen.
   */
  public static String withColumn(String encoded, String name) {
    String part = " " + hash(columnNamed(name));
    return (encoded + " ").contains(part + " ") ? encoded : encoded + part;
  }

  private static String hash(String text) {
    return Long.toString(Hash.of(text) >>> 16, Character.MAX_RADIX);
  }
}

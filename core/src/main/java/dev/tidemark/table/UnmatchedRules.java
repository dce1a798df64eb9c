package dev.tidemark.table;

import dev.tidemark.common.Nearest;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A command's rules for private columns that have not found their column yet. A mistyped name would
 * let the very values through that were to be kept out, so nothing is written while there is one.
 */
public final class UnmatchedRules {

  /** The cause of a failure that ends once another table turns out to have the column. */
  public static final class Unconfirmed extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  private final TableSpec spec;
  private final Mirror given;
  private final Mirror mirror;

  public UnmatchedRules(TableSpec spec, Mirror stored) {
    this.spec = spec;
    this.given = spec.chosen();
    this.mirror = stored.orElse(spec.chosen());
  }

  /** The columns that the rules name. */
  public List<String> names() {
    return given.privateColumns().stream()
        .filter(name -> !isSettled(mirror, name))
        .filter(name -> isOwn(name) || !mirror.has(Learned.SHARED.of(name)))
        .toList();
  }

  /** Those that these fields do not match either. */
  public List<String> lacking(Collection<String> fields) {
    return names().stream().filter(name -> !isAmong(mirror, name, fields)).toList();
  }

  /** Whether the source is known to have had the column, or may lack it. */
  public static boolean isSettled(Mirror mirror, String name) {
    return Stream.of(Learned.SENT, Chosen.DROPPED, Chosen.OPTIONAL)
        .anyMatch(rule -> isAmong(mirror, name, mirror.members(rule)));
  }

  private static boolean isAmong(Mirror mirror, String name, Collection<String> fields) {
    String column = mirror.columnOf(name, List.of());
    return fields.stream()
        .anyMatch(field -> mirror.columnOf(field, List.of()).equalsIgnoreCase(column));
  }

  /** Whether the rule is for many tables, so that it is enough if one of them has the column. */
  public boolean isShared(String name) {
    return spec.isOneOfSeveral() && !isOwn(name);
  }

  private boolean isOwn(String name) {
    return Chosen.OWN.equals(given.get(Chosen.HASHED.of(name)))
        || Chosen.OWN.equals(given.get(Chosen.EXCLUDED.of(name)));
  }

  /** Refuses a table whose source has just these fields, if they lack a column of its own rules. */
  public void check(Collection<String> fields) {
    for (String name : lacking(fields)) {
      if (!isShared(name)) {
        throw refusal(name, fields);
      }
    }
  }

  public TidemarkException refusal(String name, Collection<String> fields) {
    String option = given.isExcluded(name) ? "--exclude-column" : "--hash-column";
    Optional<String> meant =
        Nearest.mistyped(name, fields.stream().filter(field -> !mirror.isPrivate(field)).toList());
    String message =
        "%s names %s, and the source of %s has no such column%s.%s"
            .formatted(
                option,
                name,
                spec.name(),
                isShared(name) ? ", nor has that of another table so far" : "",
                advice(name, meant.orElse("")));
    if (isShared(name)) {
      return TidemarkException.failed(message, new Unconfirmed());
    }
    // Only a table that has paused has a place where alter can leave a rule.
    return TidemarkException.refused(message)
        .mendedBy(
            meant.isPresent() && spec.isOneOfSeveral()
                ? List.of(option, meant.get(), "--optional-column", name)
                : List.of());
  }

  /** Sentences with a space before them. {@code meant} may be empty. */
  public static String advice(String name, String meant) {
    return (meant.isEmpty() ? "" : " Did you mean " + meant + "?")
        + " Nothing was written, since the values might be stored under another name. Correct the"
        + " name; or, if the column is yet to come, add --optional-column "
        + name
        + ".";
  }
}

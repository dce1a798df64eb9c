package dev.tidemark.database;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A source table as the database describes it now.
 *
 * @param key the primary key's columns; empty if there is none
 * @param unlogged the columns whose changes are not in the log, and that are therefore left out
 * @param binary the columns that hold bytes
 * @param snapshotAs for a column whose values the driver would change, how a snapshot selects it,
 *     with {@code ?} for its name
 * @param cascades the logged changes that can change its rows without being logged for it
 */
public record DatabaseTable(
    QualifiedName name,
    List<String> columns,
    List<String> key,
    List<String> unlogged,
    List<String> binary,
    Map<String, String> snapshotAs,
    TableShape shape,
    List<Advice> advice,
    Publishing publishing,
    List<Cascade> cascades) {
  public boolean hasGeneratedKey() {
    return key.stream().anyMatch(unlogged::contains);
  }

  /** The names under which the log has changes of its rows. */
  public List<QualifiedName> loggedAs() {
    return Stream.concat(Stream.of(name), publishing.partitions().stream()).toList();
  }

  /** Those, and the tables from which changes cascade to it. */
  public List<QualifiedName> dependsOn() {
    return Stream.concat(loggedAs().stream(), cascades.stream().map(Cascade::table))
        .distinct()
        .toList();
  }
}

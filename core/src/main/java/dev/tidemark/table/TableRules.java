package dev.tidemark.table;

import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.OlderValue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * How a table differs from its source on purpose: its private columns, and what {@code alter} has
 * done to it. The rules are table properties, so they hold for every later command. Until the table
 * exists, its rejects table has them.
 */
public final class TableRules extends Mirror {
  /** These are followed by a column's name. */
  public static final String EXCLUDED = "tidemark.rule.exclude-column.";

  public static final String HASHED = "tidemark.rule.hash-column.";
  public static final String DROPPED = "tidemark.rule.dropped-column.";
  public static final String RETYPED = "tidemark.rule.retyped-column.";

  /** Its value is the type that {@code --column-type} has declared. */
  public static final String DECLARED = "tidemark.rule.column-type.";

  /** Its value is the name that the column has now. */
  public static final String RENAMED = "tidemark.rule.renamed-column.";

  /** Its value is the JSON that the column's nulls were replaced by. */
  public static final String FILLED = "tidemark.rule.filled-column.";

  /** Followed by a field id. Its value is an {@link OlderValue}. */
  public static final String OLDER_VALUE = "tidemark.rule.older-value.";

  /** Set once a key has changed beside an unchanged large value. One task then has all keys. */
  public static final String ONE_TASK = "tidemark.rule.one-task";

  /** A private column that the source is known to have. */
  public static final String SENT = "tidemark.rule.sent-column.";

  /** Followed by a number. Its value is a JSON array of the columns. */
  public static final String FORMER_KEY = "tidemark.rule.former-key.";

  public static final String SECRET_CHECK = "tidemark.rule.hash-key-check";

  /** Either {@link #ALWAYS}, or {@link #IF_KEYLESS}. It decides only how a table is created. */
  public static final String APPEND_ONLY = "tidemark.rule.append-only";

  public static final String ALWAYS = "always";
  public static final String IF_KEYLESS = "if-keyless";

  /** For a table that does not exist yet, a JSON array of the key's columns. */
  public static final String KEY = "tidemark.rule.key";

  /** Set while the table's key is the source's own. */
  public static final String SOURCE_KEY = "tidemark.rule.source-key";

  /** When the key last changed, in microseconds. */
  public static final String KEY_CHANGED = "tidemark.rule.key-changed";

  public static final String HISTORY = "tidemark.rule.history";

  /** How many milliseconds the history keeps a version after it has ended. */
  public static final String HISTORY_RETENTION = "tidemark.rule.history-retention-ms";

  /** How many milliseconds a delete is remembered. Zero is for ever. */
  public static final String DELETED_KEY_RETENTION = "tidemark.rule.deleted-key-retention-ms";

  public static final String ON_BAD_RECORD = "tidemark.rule.on-bad-record";

  /** The topic that goes here, because its usual table is another's. */
  public static final String TOPIC = "tidemark.rule.topic";

  /** Names the offsets at which a gap was accepted. */
  public static final String ACCEPTED_GAP = "tidemark.rule.accepted-gap";

  /** Followed by a value of {@code --accept}. It is {@code false} once that was taken back. */
  public static final String ACCEPTED = "tidemark.rule.accepted.";

  /** Gets a new value from each {@code alter}, by which a job sees that the table was mended. */
  public static final String ALTERED = "tidemark.rule.altered";

  /**
   * The sequence number of the last snapshot in which {@code alter} gave the rows other columns or
   * another key.
   */
  public static final String REWRITTEN = "tidemark.rule.rewritten";

  public TableRules(Map<String, String> properties) {
    super(properties, Map.of());
  }

  private TableRules(Map<String, String> properties, Map<String, String> added) {
    super(properties, added);
  }

  /** The stored rules, and those that the command adds. */
  public static TableRules of(TableSpec spec, Map<String, String> stored) {
    return new TableRules(stored, spec.properties());
  }

  /** The properties that are rules. */
  public static Map<String, String> among(Map<String, String> properties) {
    Map<String, String> rules = new HashMap<>(properties);
    rules.keySet().removeIf(name -> !isRule(name));
    return rules;
  }

  /** Whether a table that is made anew in this one's place has to follow the rule too. */
  public static boolean outlastsTable(String property) {
    return Stream.of(EXCLUDED, HASHED, RENAMED, SECRET_CHECK).anyMatch(property::startsWith);
  }

  /** The table's properties; if it is null, the rules that wait for it. */
  public static Map<String, String> stored(TableOpener lake, String name, @Nullable Table table) {
    if (table != null) {
      return table.properties();
    }
    Table rejects = lake.find(Companions.rejects(name));
    return rejects == null ? Map.of() : among(rejects.properties());
  }

  public @Nullable String get(String rule) {
    return rules.get(rule);
  }

  public boolean has(String rule) {
    return rules.containsKey(rule);
  }

  /** What follows the prefix in the rules that have it, with their values. */
  public Map<String, String> named(String prefix) {
    Map<String, String> found = new TreeMap<>();
    rules
        .subMap(prefix, prefix + Character.MAX_VALUE)
        .forEach((rule, value) -> found.put(rule.substring(prefix.length()), value));
    return found;
  }

  /** The key that a new table is to have; empty if it is left to the events. */
  public List<String> keyForNewTable(TableSpec spec) {
    return keyForNewTable(spec.key());
  }
}

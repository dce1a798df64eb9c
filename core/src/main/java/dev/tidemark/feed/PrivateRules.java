package dev.tidemark.feed;

import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import dev.tidemark.table.UnmatchedRules;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The rules for private columns, from a job's options and from every entry of its settings file.
 * Unlike other options they add up, so that no entry hides the rule of another.
 *
 * @param secretCheck of the launcher's secret; empty if no rule hashes
 */
public record PrivateRules(List<Rule> rules, String secretCheck) implements Serializable {
  public static final PrivateRules NONE = new PrivateRules(List.of(), "");

  /**
   * One column of one option.
   *
   * @param entry what the settings file's entry names; empty for an option of the job
   * @param own whether that is a single table
   * @param prefix of the table property that holds the rule
   */
  public record Rule(Pattern feeds, String entry, boolean own, String prefix, String column)
      implements Serializable {
    public static Rule ofFeed(String feed, String prefix, String column) {
      return new Rule(Pattern.compile(Pattern.quote(feed)), feed, true, prefix, column);
    }

    public boolean covers(String feed) {
      return feeds.matcher(feed).matches();
    }

    public boolean hides() {
      return prefix.equals(TableRules.HASHED) || prefix.equals(TableRules.EXCLUDED);
    }
  }

  public static PrivateRules of(List<Rule> rules) {
    boolean hashes = rules.stream().anyMatch(rule -> rule.prefix.equals(TableRules.HASHED));
    return new PrivateRules(rules, hashes ? new ColumnHash(new TableRules(Map.of())).check() : "");
  }

  PrivateRules and(List<Rule> more) {
    return new PrivateRules(Stream.concat(rules.stream(), more.stream()).toList(), secretCheck);
  }

  /** The feed's table with all the rules that cover it. */
  public TableSpec applyTo(TableSpec spec, String feed) {
    Map<String, String> properties = new HashMap<>();
    for (Rule rule : rules) {
      if (rule.covers(feed)) {
        if (rule.own && rule.hides()) {
          properties.put(rule.prefix + rule.column, UnmatchedRules.OWN);
        }
        properties.putIfAbsent(rule.prefix + rule.column, "true");
        if (rule.prefix.equals(TableRules.HASHED)) {
          properties.put(TableRules.SECRET_CHECK, secretCheck);
        }
      }
    }
    return spec.withProperties(properties);
  }
}

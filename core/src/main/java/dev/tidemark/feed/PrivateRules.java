package dev.tidemark.feed;

import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.Property.Family;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.TableSpec;
import java.io.Serializable;
import java.util.List;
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

  /** What a rule says of its column. */
  public enum Kind {
    EXCLUDED(Chosen.EXCLUDED),
    HASHED(Chosen.HASHED),
    OPTIONAL(Chosen.OPTIONAL),
    SHARED(Learned.SHARED);

    @SuppressWarnings("ImmutableEnumChecker") // It is immutable, but has no annotation to say so.
    private final Family<?> family;

    Kind(Family<?> family) {
      this.family = family;
    }
  }

  /**
   * One column of one option.
   *
   * @param entry what the settings file's entry names; empty for an option of the job
   * @param own whether that is a single table
   */
  public record Rule(Pattern feeds, String entry, boolean own, Kind kind, String column)
      implements Serializable {
    public static Rule ofFeed(String feed, Kind kind, String column) {
      return new Rule(Pattern.compile(Pattern.quote(feed)), feed, true, kind, column);
    }

    public boolean covers(String feed) {
      return feeds.matcher(feed).matches();
    }

    public boolean hides() {
      return kind == Kind.HASHED || kind == Kind.EXCLUDED;
    }
  }

  public static PrivateRules of(List<Rule> rules) {
    boolean hashes = rules.stream().anyMatch(rule -> rule.kind == Kind.HASHED);
    return new PrivateRules(rules, hashes ? new ColumnHash(Mirror.NONE).check() : "");
  }

  PrivateRules and(List<Rule> more) {
    return new PrivateRules(Stream.concat(rules.stream(), more.stream()).toList(), secretCheck);
  }

  /** The feed's table with all the rules that cover it. */
  public TableSpec applyTo(TableSpec spec, String feed) {
    MirrorEdit edit = new MirrorEdit();
    List<Rule> covering = rules.stream().filter(rule -> rule.covers(feed)).toList();
    covering.forEach(rule -> edit.set(rule.kind.family.of(rule.column)));
    for (Rule rule : covering) {
      if (rule.own && rule.hides()) {
        edit.set(
            (rule.kind == Kind.HASHED ? Chosen.HASHED : Chosen.EXCLUDED).of(rule.column),
            Chosen.OWN);
      }
      if (rule.kind == Kind.HASHED) {
        edit.set(Learned.SECRET_CHECK, secretCheck);
      }
    }
    return spec.with(edit);
  }
}

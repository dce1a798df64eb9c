package dev.tidemark.cli;

import dev.tidemark.feed.PrivateRules;
import dev.tidemark.feed.PrivateRules.Kind;
import dev.tidemark.feed.PrivateRules.Rule;
import dev.tidemark.settings.ConfigFile;
import dev.tidemark.table.TableSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import picocli.CommandLine.Option;

/** The options for private columns. They add up, wherever they are given. */
final class PrivateOptions {
  /** By option, the rule that it makes. */
  static final Map<String, Kind> RULES =
      Map.of(
          "exclude-column",
          Kind.EXCLUDED,
          "hash-column",
          Kind.HASHED,
          "optional-column",
          Kind.OPTIONAL);

  private static final Pattern ANY = Pattern.compile(".*", Pattern.DOTALL);

  @Option(
      names = "--exclude-column",
      paramLabel = "NAME",
      order = 17,
      description =
          "Keep this column out of all that Tidemark writes. The table remembers it. Repeatable.")
  List<String> excluded = new ArrayList<>();

  @Option(
      names = "--hash-column",
      paramLabel = "NAME",
      order = 18,
      description =
          "Store this column's HMAC-SHA-256, under the secret in TIDEMARK_HASH_KEY. The table"
              + " remembers it. Repeatable.")
  List<String> hashed = new ArrayList<>();

  @Option(
      names = "--optional-column",
      paramLabel = "NAME",
      order = 18,
      description =
          "Go on although the source does not have this excluded or hashed column yet. Repeatable.")
  List<String> optional = new ArrayList<>();

  /** Those of the job, and of every entry of the settings file. */
  PrivateRules rules(ConfigFile config) {
    return PrivateRules.of(all(config));
  }

  /** A topic's table, with the rules that cover it. */
  TableSpec applyTo(TableSpec spec, ConfigFile config, String topic) {
    return PrivateRules.of(all(config).stream().filter(rule -> rule.covers(topic)).toList())
        .applyTo(spec, topic);
  }

  /**
   * A table that no topic is given for, with the rules of the topics that lead to it.
   *
   * @param likely topics that may come to do so. Their rules count for the columns that {@code
   *     arrives}.
   */
  TableSpec applyTo(
      TableSpec spec,
      ConfigFile config,
      List<String> topics,
      List<String> likely,
      Predicate<String> arrives) {
    List<Rule> rules = new ArrayList<>();
    for (Rule rule : all(config)) {
      boolean sure = rule.entry().isEmpty() || topics.stream().anyMatch(rule::covers);
      if (sure
          || (likely.stream().anyMatch(rule::covers)
              && (!rule.hides() || arrives.test(rule.column())))) {
        rules.add(new Rule(ANY, rule.entry(), rule.own(), rule.kind(), rule.column()));
      }
    }
    return PrivateRules.of(rules).applyTo(spec, "");
  }

  private List<Rule> all(ConfigFile config) {
    List<Rule> rules = new ArrayList<>();
    Map.of("exclude-column", excluded, "hash-column", hashed, "optional-column", optional)
        .forEach((option, columns) -> add(rules, ANY, "", false, option, columns));
    for (Map<String, List<String>> entry : config.tables()) {
      boolean own = !entry.getOrDefault("topic", List.of()).isEmpty();
      String named = entry.getOrDefault(own ? "topic" : "topic-pattern", List.of()).get(0);
      Pattern topics = Pattern.compile(own ? Pattern.quote(named) : named);
      String shown = entry.getOrDefault("source-table", List.of(named)).get(0);
      entry.forEach((option, columns) -> add(rules, topics, shown, own, option, columns));
    }
    return rules;
  }

  private static void add(
      List<Rule> rules,
      Pattern topics,
      String entry,
      boolean own,
      String option,
      List<String> columns) {
    Kind kind = RULES.get(option);
    if (kind != null) {
      columns.forEach(column -> rules.add(new Rule(topics, entry, own, kind, column.strip())));
    }
  }
}

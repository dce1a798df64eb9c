package dev.tidemark.plan;

import dev.tidemark.commit.Ledger;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.CatalogService;
import dev.tidemark.table.Companions;
import dev.tidemark.table.TableSpec;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Which table each topic goes to. A file counts as a topic of its own name.
 *
 * @param patterns a topic that one of these matches is read too, unless it is {@code excluded}
 * @param templates for such topics; the first that matches gives the table
 */
public record Routing(
    Map<String, TableSpec> named,
    List<Pattern> patterns,
    List<Pattern> excluded,
    List<Template> templates,
    PrivateRules privacy)
    implements Serializable {
  /** The topics that Debezium and Kafka Connect keep for themselves, under their usual names. */
  private static final Pattern OWN_TOPICS =
      Pattern.compile(
          "(?i)__.*|[^.]+\\.transaction|(.*[._-])?connect[._-]?(cluster[._-])?(offsets?|configs?|status(es)?)|.*\\.(debezium|dbz)_signals?|([^.]*[._-])?(schema[._-]?(history|changes)|dbhistory)|(schema[._-]?(history|changes)|dbhistory)[._-].*");

  /** The name of {@code spec} is a {@link TableNames} template. */
  public record Template(Pattern topics, TableSpec spec, CatalogService service)
      implements Serializable {
    TableSpec table(String topic) {
      String name = TableNames.of(spec.name(), topic);
      return spec.withName(spec.naming().byDefault() ? service.fit(name) : name, spec.naming());
    }
  }

  /** For tables whose rules for private columns are all in their specs. */
  public Routing(
      Map<String, TableSpec> named,
      List<Pattern> patterns,
      List<Pattern> excluded,
      List<Template> templates) {
    this(named, patterns, excluded, templates, PrivateRules.NONE);
  }

  public Routing withRules(List<PrivateRules.Rule> more) {
    PrivateRules all = privacy.and(more);
    Map<String, TableSpec> tables = new TreeMap<>(named);
    tables.replaceAll((topic, spec) -> all.applyTo(spec, topic));
    return new Routing(tables, patterns, excluded, templates, all);
  }

  public static Routing of(String topic, TableSpec table) {
    return new Routing(Map.of(topic, table), List.of(), List.of(), List.of());
  }

  public boolean hasSeveralTables() {
    return named.size() > 1 || !patterns.isEmpty();
  }

  public TableSpec table(String topic) {
    TableSpec table = named.get(topic);
    if (table != null) {
      return table;
    }
    return privacy.applyTo(
        templates.stream()
            .filter(each -> each.topics().matcher(topic).matches())
            .findFirst()
            .orElseThrow()
            .table(topic),
        topic);
  }

  /** The topics to read among those that exist. */
  public List<String> select(Set<String> existing) {
    Set<String> prefixes =
        existing.stream()
            .filter(topic -> topic.contains("."))
            .map(topic -> StringUtils.substringBefore(topic, '.'))
            .collect(Collectors.toSet());
    // A connector sends changes of the schema to the topic that is named as its prefix.
    return existing.stream()
        .filter(
            topic ->
                named.containsKey(topic)
                    || (matches(patterns, topic)
                        && !matches(excluded, topic)
                        && !OWN_TOPICS.matcher(topic).matches()
                        && !prefixes.contains(topic)))
        .sorted()
        .toList();
  }

  /** Whether a database's table is to be read, given the name that stands for its topic. */
  public boolean includes(String topic) {
    return named.containsKey(topic) || (matches(patterns, topic) && !matches(excluded, topic));
  }

  /** Refuses a table that got its name by default, and mirrors something else. */
  public static void checkNotMixed(TableSpec spec, @Nullable Table table, String topic) {
    Set<String> read = Ledger.feedsEverRead(table);
    if (spec.naming().byDefault() && !read.isEmpty() && !read.contains(topic)) {
      throw TidemarkException.refused(
          spec.name()
              + " mirrors "
              + String.join(", ", new TreeSet<>(read))
              + ", and the rows of "
              + topic
              + " would be mixed with those. Choose "
              + spec.anotherTable()
              + "; or, if they belong together, name "
              + spec.name()
              + " in the same way.");
    }
  }

  private static boolean matches(List<Pattern> patterns, String topic) {
    return patterns.stream().anyMatch(pattern -> pattern.matcher(topic).matches());
  }

  /** Refuses named topics that would share a table, or take a companion's name. */
  public void checkNamed() {
    Map<String, String> byTable = new HashMap<>();
    new TreeMap<>(named)
        .forEach(
            (topic, spec) -> {
              String other = byTable.put(spec.name(), topic);
              if (other != null) {
                throw TidemarkException.refused(
                    "The topics "
                        + other
                        + " and "
                        + topic
                        + " would both go to "
                        + spec.name()
                        + ". Give each a table of its own, with --table-name or under tables in the"
                        + " settings file.");
              }
              if (Companions.isCompanion(spec.name())) {
                throw TidemarkException.refused(
                    (topic.isEmpty() ? "" : "The topic " + topic + " cannot be mirrored. ")
                        + "The name "
                        + spec.name()
                        + " is reserved for a companion table. Choose "
                        + spec.anotherTable()
                        + ".");
              }
            });
  }
}

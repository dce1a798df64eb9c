package dev.tidemark.settings;

import dev.tidemark.common.Limits;
import dev.tidemark.common.Nearest;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.files.Text;
import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * The YAML file of {@code --config}. Every value is kept as the text that was written, so that YAML
 * never turns {@code 00123} into a number or {@code no} into false.
 *
 * @param options values by option name, without the leading dashes
 * @param tables one such map for each entry of the {@code tables} list
 */
public record ConfigFile(
    Map<String, List<String>> options,
    Map<String, Map<String, String>> sections,
    List<Map<String, List<String>>> tables) {
  public static final ConfigFile NONE = new ConfigFile(Map.of(), Map.of(), List.of());

  public static final Set<String> SECTIONS =
      Set.of("kafka", "registry", "debezium", "catalog", "table-properties", "flink");
  private static final String TABLES = "tables";
  private static final String SOURCE_TABLE = "source-table";

  public Map<String, String> section(String name) {
    return sections.getOrDefault(name, Map.of());
  }

  /** These settings for a database, in which a source table without a schema is in this one. */
  public ConfigFile inSchema(String defaultSchema) {
    List<Map<String, List<String>>> entries = new ArrayList<>();
    tables.forEach(entry -> entries.add(new LinkedHashMap<>(entry)));
    entries.forEach(entry -> nameTopic(entry, defaultSchema));
    return new ConfigFile(options, sections, entries);
  }

  /** A database's table stands for the topic of its name. */
  private static void nameTopic(Map<String, List<String>> entry, String defaultSchema) {
    for (String text : entry.getOrDefault(SOURCE_TABLE, List.of())) {
      QualifiedName name = QualifiedName.parse(text).orIn(defaultSchema);
      String topic = name.schema().isEmpty() ? name.table() : name.feed();
      if (topic.contains("*")) {
        entry.put("topic-pattern", List.of(QualifiedName.pattern(topic).pattern()));
      } else {
        entry.put("topic", List.of(topic));
      }
    }
  }

  /** The topics of the {@code tables} list. */
  public List<String> topics() {
    return tables.stream()
        .flatMap(entry -> entry.getOrDefault("topic", List.of()).stream())
        .toList();
  }

  /** The entries of the {@code tables} list that have a {@code topic-pattern}, by that. */
  public Map<Pattern, Map<String, List<String>>> patterns() {
    Map<Pattern, Map<String, List<String>>> entries = new LinkedHashMap<>();
    tables.forEach(
        entry ->
            entry
                .getOrDefault("topic-pattern", List.of())
                .forEach(regex -> entries.put(Pattern.compile(regex), entry)));
    return entries;
  }

  /**
   * The topic's entry in the {@code tables} list; else the first whose pattern matches; else an
   * empty one.
   */
  public Map<String, List<String>> entry(String topic) {
    return Stream.concat(
            tables.stream().filter(entry -> List.of(topic).equals(entry.get("topic"))),
            patterns().entrySet().stream()
                .filter(entry -> entry.getKey().matcher(topic).matches())
                .map(Map.Entry::getValue))
        .findFirst()
        .orElse(Map.of());
  }

  /** {@code tableOptions} are those that an entry of {@code tables} may have. */
  public static ConfigFile read(Path file, Set<String> optionNames, Set<String> tableOptions) {
    Map<String, List<String>> options = new LinkedHashMap<>();
    Map<String, Map<String, String>> sections = new LinkedHashMap<>();
    List<Map<String, List<String>>> tables = new ArrayList<>();
    Set<String> valid = new HashSet<>(optionNames);
    valid.addAll(SECTIONS);
    valid.add(TABLES);
    try {
      members(compose(Files.readAllBytes(file)), valid)
          .forEach(
              (name, node) -> {
                if (SECTIONS.contains(name)) {
                  flatten(
                      "", node, sections.computeIfAbsent(name, unused -> new LinkedHashMap<>()), 0);
                } else if (name.equals(TABLES)) {
                  items(node).forEach(item -> tables.add(table(item, tableOptions)));
                } else {
                  options.put(name, values(node));
                }
              });
    } catch (CharacterCodingException e) {
      throw TidemarkException.refused(
          "The encoding of the settings file " + file + " cannot be told. Save it as UTF-8.");
    } catch (IOException e) {
      throw TidemarkException.refused(
          "Cannot read the settings file " + file + ". Check the path and its permissions.");
    } catch (MarkedYAMLException e) {
      // The library's own message quotes the line, which may hold a password.
      throw TidemarkException.refused(
          ("%s is not valid YAML at line %s: %s. Indent with spaces, and quote values that hold"
                  + " ': ' or start with a symbol.")
              .formatted(file, e.getProblemMark().getLine() + 1, e.getProblem()));
    } catch (YAMLException e) {
      throw TidemarkException.refused(file + " cannot be used: " + e.getMessage());
    }
    return new ConfigFile(options, sections, tables);
  }

  private static @Nullable Node compose(byte[] bytes) throws IOException {
    LoaderOptions options = new LoaderOptions();
    options.setMergeOnCompose(true);
    return new Yaml(options).compose(new StringReader(Text.decode(bytes)));
  }

  private static Map<String, List<String>> table(Node node, Set<String> valid) {
    Map<String, List<String>> table = new LinkedHashMap<>();
    members(node, valid).forEach((name, value) -> table.put(name, values(value)));
    if (Stream.of("topic", "topic-pattern", SOURCE_TABLE)
            .mapToInt(name -> table.getOrDefault(name, List.of()).size())
            .sum()
        != 1) {
      throw problem(node, "each entry of tables needs one topic, topic-pattern or source-table.");
    }
    nameTopic(table, "");
    List<String> patterns = table.getOrDefault("topic-pattern", List.of());
    if (!patterns.isEmpty() && table.containsKey("table")) {
      throw problem(node, "a pattern names its tables with table-name, not with table.");
    }
    try {
      patterns.forEach(Pattern::compile);
    } catch (java.util.regex.PatternSyntaxException e) {
      throw problem(
          node, "the topic-pattern is no regular expression: " + e.getDescription() + ".");
    }
    return table;
  }

  private static Map<String, Node> members(@Nullable Node node, @Nullable Set<String> valid) {
    Map<String, Node> members = new LinkedHashMap<>();
    if (node == null || isEmpty(node)) {
      return members;
    }
    if (!(node instanceof MappingNode mapping)) {
      throw problem(node, "expected lines of the form 'name: value'.");
    }
    for (NodeTuple member : mapping.getValue()) {
      String name = text(member.getKeyNode());
      if (valid != null && !valid.contains(name)) {
        throw problem(
            member.getKeyNode(), "unknown setting '" + name + "'." + Nearest.hint(name, valid));
      }
      if (members.put(name, member.getValueNode()) != null) {
        throw problem(member.getKeyNode(), "'" + name + "' is set twice. Remove one.");
      }
    }
    return members;
  }

  private static void flatten(String prefix, Node node, Map<String, String> into, int depth) {
    if (depth > Limits.NESTING) {
      throw problem(node, "the settings are nested too deeply.");
    }
    members(node, null)
        .forEach(
            (name, value) -> {
              if (value instanceof MappingNode) {
                flatten(prefix + name + ".", value, into, depth + 1);
              } else {
                into.put(prefix + name, String.join(",", values(value)));
              }
            });
  }

  /** A scalar is one value, a list is several, and a mapping gives {@code name=value} pairs. */
  private static List<String> values(Node node) {
    if (node instanceof MappingNode) {
      return members(node, null).entrySet().stream()
          .map(e -> e.getKey() + "=" + text(e.getValue()))
          .toList();
    }
    return items(node).stream().map(ConfigFile::text).toList();
  }

  private static List<Node> items(Node node) {
    if (node instanceof SequenceNode sequence) {
      return sequence.getValue();
    }
    return isEmpty(node) ? List.of() : List.of(node);
  }

  private static boolean isEmpty(Node node) {
    return node.getTag().equals(Tag.NULL);
  }

  private static String text(Node node) {
    if (node instanceof ScalarNode scalar) {
      return scalar.getValue();
    }
    throw problem(node, "expected a single value.");
  }

  private static YAMLException problem(Node node, String what) {
    return new YAMLException("line " + (node.getStartMark().getLine() + 1) + ": " + what);
  }
}

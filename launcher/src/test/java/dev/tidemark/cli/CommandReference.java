package dev.tidemark.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.settings.ConfigFile;
import java.io.PrintWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Writes docs/reference/commands.md from the model that parses the command line. */
public final class CommandReference {
  private static final Pattern DEFAULT = Pattern.compile(" \\(default: ([^)]*)\\)");

  /** Options, and words that Markdown would take for markup. */
  private static final Pattern CODE =
      Pattern.compile("--[a-z-]+|= != < <= > >=|[\\w.]*[<{*_][\\w.<>{}*]*(?<!\\.)");

  private static final String INTRODUCTION =
      """
      # Commands and options

      <!-- Generated from the commands' help texts. CONTRIBUTING.md says how to change it. -->

      This page lists every command with its options, defaults and exit statuses. `tidemark COMMAND --help` prints the same
      for one command, and `tidemark --version` prints the release. A `TIME` is written like `500ms`, `10s`, `5m`, `2h` or
      `7d`. [Results](results.md) describes what the commands print.
      """;

  private final CommandSpec root;
  private final List<CommandSpec> commands;
  private final List<String> lines = new ArrayList<>();

  /** By an option's row, the first command that has it. */
  private final Map<String, String> describedAt = new HashMap<>();

  private CommandReference(CommandSpec root) {
    this.root = root;
    commands =
        root.subcommands().values().stream()
            .map(CommandLine::getCommandSpec)
            .filter(command -> !command.helpCommand())
            .toList();
  }

  public static String of(Cli.Host host) {
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    return new CommandReference(new Cli(nowhere, nowhere, host).parser().getCommandSpec()).page();
  }

  private String page() {
    lines.add(INTRODUCTION.stripTrailing());
    table(
        List.of("Command", "What it does"),
        commands.stream()
            .map(c -> row(link(c.name()), description(c).replaceFirst("\\. .*", ".")))
            .toList());
    paragraph("## Exit statuses");
    exitStatuses(root);
    paragraph("With `--all`, the status is the worst of all tables, in the order 1, 2, 3, 0.");
    List<String> common = new ArrayList<>(rows(commands.get(0)).values());
    commands.forEach(command -> common.retainAll(rows(command).values()));
    paragraph("## Options of every command");
    options(common);
    commands.forEach(command -> command(command, common));
    settingsFile();
    return String.join("\n", lines) + "\n";
  }

  private void command(CommandSpec command, List<String> common) {
    paragraph("## " + command.name());
    paragraph(description(command));
    paragraph("```sh");
    Stream.of(command.usageMessage().footer())
        .filter(line -> line.startsWith("  "))
        .forEach(line -> lines.add(line.substring(2)));
    lines.add("```");

    List<String> own = new ArrayList<>();
    Map<String, List<String>> shared = new LinkedHashMap<>();
    Map<String, String> rows = rows(command);
    rows.values().removeAll(common);
    rows.forEach(
        (name, row) -> {
          String earlier = describedAt.putIfAbsent(row, command.name());
          if (earlier == null) {
            own.add(row);
          } else {
            shared.computeIfAbsent(earlier, unused -> new ArrayList<>()).add(name);
          }
        });
    options(own);
    shared.forEach(
        (earlier, names) -> paragraph("As for " + link(earlier) + ": " + code(names) + "."));
    exitStatuses(command);
  }

  private void settingsFile() {
    paragraph("## Keys of the settings file");
    paragraph(
        "Every option but `--config` and `--help` is a key of the [settings file](settings.md),"
            + " under its longest\nname and without the dashes. The file also has these sections: "
            + Stream.concat(ConfigFile.SECTIONS.stream(), Stream.of("tables"))
                .sorted()
                .map(name -> "[`" + name + "`](settings.md#" + name + ")")
                .collect(joining(", "))
            + ".");
    paragraph(
        "An entry under `tables` takes these keys: "
            + code(TableOptions.names().stream().sorted().toList())
            + ".");
    paragraph("Some commands ignore a key of the file, so that the option has to be typed:");
    List<String> rows = new ArrayList<>();
    for (CommandSpec command : commands) {
      BaseCommand instance = (BaseCommand) command.userObject();
      List<String> ignored =
          command.options().stream()
              .map(option -> option.longestName().substring(2))
              .filter(key -> !List.of("config", "help").contains(key))
              .filter(key -> !instance.takesFromSettings(key))
              .sorted()
              .toList();
      if (!ignored.isEmpty()) {
        rows.add(row(link(command.name()), code(ignored)));
      }
    }
    table(List.of("Command", "Keys that it ignores"), rows);
  }

  /** The table rows of a command's parameters and options, by name, in the order of its help. */
  private static Map<String, String> rows(CommandSpec command) {
    Map<String, String> rows = new LinkedHashMap<>();
    command
        .positionalParameters()
        .forEach(p -> rows.put(p.paramLabel(), row(p, List.of(p.paramLabel()))));
    command.options().stream()
        .filter(option -> !option.hidden())
        .sorted(Comparator.comparingInt(OptionSpec::order).thenComparing(OptionSpec::longestName))
        .forEach(
            option -> {
              String value = option.arity().max() == 0 ? "" : " " + option.paramLabel();
              List<String> forms = Stream.of(option.names()).map(name -> name + value).toList();
              rows.put(option.longestName(), row(option, forms));
            });
    return rows;
  }

  private static String row(ArgSpec argument, List<String> forms) {
    Matcher text = DEFAULT.matcher(String.join(" ", argument.description()));
    String stated = text.find() ? text.group(1) : "";
    Object initial = argument.initialValue();
    if (initial != null && !List.of("", "false", "[]", "{}").contains(initial.toString())) {
      assertThat(stated).as("The \"(default: ...)\" in the help of %s", forms).isNotEmpty();
    }
    return row(
        code(forms),
        markdown(text.replaceFirst("")),
        stated.matches("\\S+") && initial != null ? code(List.of(stated)) : markdown(stated));
  }

  private static String row(String... cells) {
    return Stream.of(cells)
        .map(cell -> cell.replace("|", "\\|"))
        .collect(joining(" | ", "| ", " |"));
  }

  private void options(List<String> rows) {
    table(List.of("Option", "Meaning", "Default"), rows);
  }

  private void exitStatuses(CommandSpec command) {
    table(
        List.of("Exit status", "Meaning"),
        command.usageMessage().exitCodeList().entrySet().stream()
            .map(status -> row(status.getKey(), markdown(status.getValue())))
            .toList());
  }

  private void table(List<String> headings, List<String> rows) {
    if (!rows.isEmpty()) {
      paragraph(row(headings.toArray(String[]::new)));
      lines.add("|---".repeat(headings.size()) + "|");
      lines.addAll(rows);
    }
  }

  private void paragraph(String text) {
    lines.add("");
    lines.add(text);
  }

  private static String description(CommandSpec command) {
    return markdown(String.join(" ", command.usageMessage().description()));
  }

  private static String markdown(String help) {
    return CODE.matcher(help).replaceAll("`$0`");
  }

  private static String link(String command) {
    return "[`" + command + "`](#" + command + ")";
  }

  private static String code(Collection<String> words) {
    return words.stream().collect(joining("`, `", "`", "`"));
  }
}

package dev.tidemark.generator;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.jspecify.annotations.Nullable;

/** Sends the changes as files of plain rows, by turns in CSV and as JSON lines. */
final class FileFeeder implements Feeder {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** A row of a file. JSON leaves out the columns that are {@code unchanged}. */
  private record Line(Map<String, @Nullable Object> cells, Set<String> unchanged) {}

  private static final class Sender {
    /** For the next file alone, since the table remembers them. */
    final List<String> options = new ArrayList<>();

    /** The names of the key's columns in the unsent rows. */
    String key = "";

    final Set<ModelColumn> declared = new HashSet<>();
    final List<Line> unsent = new ArrayList<>();

    /** The commands that send a file again, by the key that the table had for it. */
    final Map<String, List<List<String>>> repeatable = new HashMap<>();
  }

  private final User user;
  private final Map<ModelTable, Sender> senders = new LinkedHashMap<>();
  private int lines;

  FileFeeder(User user) {
    this.user = user;
  }

  @Override
  public void create(ModelTable table, Map<String, List<String>> options) {
    Sender sender = new Sender();
    senders.put(table, sender);
    options.forEach(
        (name, values) -> values.forEach(value -> sender.options.add("--" + name + "=" + value)));
    sender.options.add("--key=" + CommandSteps.storedKey(table));
    table.rows.values().forEach(row -> add(table, "I", row, Set.of()));
  }

  @Override
  public Map<String, Object> settings() {
    return Map.of();
  }

  @Override
  public void commit(List<SourceChange> changes) throws Exception {
    for (SourceChange change : changes) {
      ModelTable table = change.table();
      if (change.truncates()) {
        snapshot(table, List.of(change));
        continue;
      }
      if (change.after() == null || change.changesKey()) {
        // Without a new number, a later file with the same delete would be taken for this one.
        add(table, "D", change.before().with(table.revision, "-" + ++lines), Set.of());
      }
      if (change.after() != null) {
        boolean updates = change.before() != null && !change.changesKey();
        add(table, updates ? "U" : "I", change.after(), updates ? change.unchanged() : Set.of());
      }
    }
  }

  private void add(ModelTable table, String op, ModelRow row, Set<ModelColumn> unchanged) {
    Sender sender = senders.get(table);
    sender.key = CommandSteps.storedKey(table);
    Map<String, @Nullable Object> cells = new LinkedHashMap<>(Map.of("op", op));
    for (ModelColumn column : table.columns()) {
      cells.put(
          column.storedName, row.get(column) == null ? null : column.type.inFile(row.get(column)));
      if (sender.declared.add(column) && !column.isPrivate()) {
        sender.options.add("--column-type=" + column.storedName + "=" + column.type.declared);
      }
    }
    sender.unsent.add(
        new Line(
            cells, unchanged.stream().map(each -> each.storedName).collect(Collectors.toSet())));
  }

  @Override
  public void migrate(ModelTable table, Ddl ddl) throws Exception {
    send(table);
    if (!ddl.alter().isEmpty()) {
      user.queue(User.on(table, "alter", ddl.alter()));
    }
    if (ddl.fillsRows()) {
      snapshot(table, List.of());
    }
  }

  /** An export of the whole table. */
  @Override
  public void snapshot(ModelTable table, List<SourceChange> missed) throws Exception {
    send(table);
    table.rows.values().forEach(row -> add(table, "U", row, Set.of()));
    Sender sender = senders.get(table);
    sender.unsent.forEach(line -> line.cells().remove("op"));
    sender.options.addAll(List.of("--complete", "--max-deletes=100%"));
    if (!missed.isEmpty()) {
      // After a delete, it may equal an earlier file. That one then counts as new too.
      sender.options.add("--again");
      sender.repeatable.clear();
    }
    apply(
        table,
        csv(table.columns().stream().map(column -> column.storedName).toList(), sender.unsent));
  }

  @Override
  public void deliver() throws Exception {
    for (ModelTable table : senders.keySet()) {
      send(table);
    }
  }

  private void send(ModelTable table) throws Exception {
    Sender sender = senders.get(table);
    if (!sender.unsent.isEmpty()) {
      String text =
          sender.unsent.size() % 2 == 0
              ? csv(sender.unsent.get(0).cells().keySet(), sender.unsent)
              : jsonLines(sender.unsent);
      sender
          .repeatable
          .computeIfAbsent(sender.key, key -> new ArrayList<>())
          .add(apply(table, text));
    }
  }

  /** Returns the command without the options that only the first sending needs. */
  private List<String> apply(ModelTable table, String text) throws Exception {
    Sender sender = senders.get(table);
    // The table does not remember this one.
    boolean equality = table.options.contains(TableOption.EQUALITY_DELETES);
    sender.options.remove("--deletes=equality");
    List<String> command =
        User.on(
            table,
            "apply",
            List.of(user.file(text), "--deletes=" + (equality ? "equality" : "position")));
    user.queue(Stream.concat(command.stream(), sender.options.stream()).toList());
    sender.options.clear();
    sender.unsent.clear();
    return command;
  }

  static String csv(Collection<?> cells) {
    return CSVFormat.DEFAULT.format(cells.toArray()) + "\n";
  }

  private static String csv(Collection<String> header, List<Line> rows) {
    return csv(header)
        + rows.stream().map(line -> csv(line.cells().values())).collect(Collectors.joining());
  }

  private static String jsonLines(List<Line> rows) {
    return rows.stream()
        .map(line -> JSON.<ObjectNode>valueToTree(line.cells()).remove(line.unchanged()) + "\n")
        .collect(Collectors.joining());
  }

  @Override
  public void redeliver(ModelTable table, int count) throws Exception {
    send(table);
    List<List<String>> sent = repeatable(table);
    if (!sent.isEmpty()) {
      user.queue(sent.get(Math.max(0, sent.size() - count)));
    }
  }

  @Override
  public List<List<String>> replay(ModelTable table) {
    return repeatable(table).stream().limit(2).toList();
  }

  /** A file that lacks a column of the present key is refused. */
  private List<List<String>> repeatable(ModelTable table) {
    return senders.get(table).repeatable.getOrDefault(CommandSteps.storedKey(table), List.of());
  }

  @Override
  public void close() {}
}

package dev.tidemark.cli;

import dev.tidemark.commit.Ledger;
import dev.tidemark.table.Lake;
import java.util.List;
import org.apache.iceberg.Table;

/** The table that {@code status} or {@code verify} looks at, and the topics that it mirrors. */
record MirroredTable(String name, Table table, List<String> topics) {
  /** The table defaults to the one of the only topic. */
  static String nameOf(BaseCommand command, Lake lake, KafkaOptions kafka) {
    return command.givenTable() == null && kafka.topics.size() == 1
        ? tableOf(kafka.topics.get(0), command, lake)
        : command.existingTable(lake);
  }

  /** With the topics in its ledger. */
  static MirroredTable of(Lake lake, String name) {
    Table table = lake.load(name);
    return new MirroredTable(
        name, table, Ledger.of(table).topics().keySet().stream().sorted().toList());
  }

  /** The topics default to those in the table's ledger. */
  static MirroredTable choose(BaseCommand command, Lake lake, KafkaOptions kafka) {
    MirroredTable known = of(lake, nameOf(command, lake, kafka));
    if (kafka.topics.isEmpty()) {
      return known;
    }
    // A settings file may list the topics of many tables.
    List<String> own = kafka.topics.stream().filter(known.topics::contains).toList();
    return new MirroredTable(known.name, known.table, own.isEmpty() ? kafka.topics : own);
  }

  private static String tableOf(String topic, BaseCommand command, Lake lake) {
    String usual = command.tableFor(topic);
    if (command.config.entry(topic).containsKey("table") || lake.find(usual) != null) {
      return usual;
    }
    List<String> readers =
        lake.tableNames().stream()
            .filter(name -> Ledger.of(lake.find(name)).topics().containsKey(topic))
            .toList();
    return readers.size() == 1 ? readers.get(0) : usual;
  }
}

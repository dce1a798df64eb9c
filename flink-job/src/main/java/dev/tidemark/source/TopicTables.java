package dev.tidemark.source;

import dev.tidemark.commit.Ledger;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.plan.Routing;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableRules;
import dev.tidemark.table.TableSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Settles which table a topic gets where a pattern finds several for one name. The table goes to
 * the topic that is named for it, or else to one that it has read, or else to the first. Any other
 * topic is offered a table that is named after the whole topic, and waits until the user takes
 * that.
 */
public final class TopicTables {
  private final Lake lake;
  private final Routing routing;
  private final Map<String, String> owners = new HashMap<>();

  public TopicTables(Lake lake, Routing routing) {
    this.lake = lake;
    this.routing = routing;
    routing.named().forEach((topic, spec) -> owners.put(spec.name(), topic));
  }

  public TableSpec of(String topic) {
    TableSpec usual = routing.table(topic);
    if (routing.named().containsKey(topic)) {
      return usual;
    }
    if (!Companions.isCompanion(usual.name())) {
      String owner =
          owners.computeIfAbsent(
              usual.name(),
              name -> {
                Table table = lake.find(name);
                Set<String> read = new TreeSet<>(Ledger.feedsEverRead(table));
                String taken = TableRules.stored(lake, name, table).get(TableRules.TOPIC);
                return taken != null
                    ? taken
                    : read.isEmpty() || read.contains(topic) ? topic : read.iterator().next();
              });
      if (owner.equals(topic)) {
        return usual;
      }
    }
    String name =
        lake.service()
            .fit(
                StringUtils.substringBeforeLast(usual.name(), ".") + "." + topic.replace('.', '_'));
    return usual.withName(
        name.equals(usual.name()) || Companions.isCompanion(name) ? name + "_table" : name,
        usual.naming());
  }

  /** Refuses a table that was only offered. */
  public void checkTaken(String topic, TableSpec spec, @Nullable Table table) {
    String usual = routing.table(topic).name();
    if (!spec.name().equals(usual)
        && !topic.equals(TableRules.stored(lake, spec.name(), table).get(TableRules.TOPIC))) {
      throw TidemarkException.refused(
              (Companions.isCompanion(usual)
                      ? "The topic "
                          + topic
                          + " would go to "
                          + usual
                          + ", a name that is reserved for a companion table."
                      : "The topics "
                          + owners.get(usual)
                          + " and "
                          + topic
                          + " would both go to "
                          + usual
                          + ".")
                  + " Mirror it into "
                  + spec.name()
                  + " instead, or name its table under tables in the settings file, or start the"
                  + " job with --table-name or --exclude-topic.")
          .mendedBy(List.of("--topic", topic));
    }
  }
}

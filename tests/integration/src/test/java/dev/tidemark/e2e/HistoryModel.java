package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.TableSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A database that makes random changes, and the history that they must leave in any order. */
final class HistoryModel {
  private static final String UNCHANGED = "__debezium_unavailable_value";

  final List<Message> events = new ArrayList<>();
  private final Map<String, List<String>> versions = new TreeMap<>();
  private final Map<String, String> bodies = new TreeMap<>();
  private final Map<String, Long> quantities = new TreeMap<>();

  HistoryModel(Random random, int changes) {
    for (long lsn = 1; lsn <= changes; lsn++) {
      String key = "k" + random.nextInt(8);
      int luck = random.nextInt(40);
      if (luck == 0) {
        events.add(new Message(null, Events.event("t", "", "null", "null", lsn).value()));
        for (String each : List.copyOf(bodies.keySet())) {
          delete(each, lsn);
        }
      } else if (luck < 9 && bodies.containsKey(key)) {
        events.add(Events.delete(key, lsn));
        delete(key, lsn);
      } else {
        String op = bodies.containsKey(key) ? "u" : "c";
        boolean keepsBody = op.equals("u") && random.nextBoolean();
        bodies.put(key, keepsBody ? bodies.get(key) : "body" + lsn);
        quantities.put(key, lsn);
        events.add(
            Events.event(
                op,
                key,
                "null",
                "{\"InvoiceNo\":\"%s\",\"Quantity\":%d,\"Body\":\"%s\"}"
                    .formatted(key, lsn, keepsBody ? UNCHANGED : bodies.get(key)),
                lsn));
        add(key, op, lsn, lsn + " " + bodies.get(key));
      }
    }
  }

  private void delete(String key, long lsn) {
    bodies.remove(key);
    quantities.remove(key);
    add(key, "d", lsn, "null null");
  }

  private void add(String key, String op, long lsn, String values) {
    versions
        .computeIfAbsent(key, unused -> new ArrayList<>())
        .add(op + " " + timeOf(lsn) + " " + values);
  }

  static Instant timeOf(long lsn) {
    return Instant.ofEpochMilli(1_700_000_000_000L + lsn);
  }

  /** As a connector sends it after a restart: the same change, emitted later. */
  static Message redelivered(Message event) {
    return new Message(
        event.key(), event.value().replaceFirst("\"ts_ms\":17(\\d+)}$", "\"ts_ms\":18$1}"));
  }

  void check(Tool tool) {
    assertThat(Events.quantities(tool.rows())).isEqualTo(quantities);
    assertThat(
            read(
                tool,
                row ->
                    row.get("_cdc_op").asText()
                        + " "
                        + Instant.parse(row.get("_cdc_valid_from").asText())
                        + " "
                        + row.get("Quantity").asText()
                        + " "
                        + row.get("Body").asText()))
        .isEqualTo(versions);
  }

  /** By key, the versions as Iceberg's own reader gives them, sorted as SQL would. */
  static Map<String, List<String>> read(Tool tool, Function<JsonNode, String> spelling) {
    return tool.rows(HistoryTable.name(TableSpec.DEFAULT_NAME)).stream()
        .sorted(Comparator.comparing(row -> row.get("_cdc_order").asText()))
        .collect(
            Collectors.groupingBy(
                row -> row.get("InvoiceNo").asText(),
                TreeMap::new,
                Collectors.mapping(spelling, Collectors.toList())));
  }
}

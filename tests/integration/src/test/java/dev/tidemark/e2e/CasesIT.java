package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every captured case through a real broker with three partitions, at parallelism 2. */
class CasesIT {
  @TempDir static Path folder;

  private static final Map<String, Tool> TOOLS = new HashMap<>();
  private static final List<String> ORDERS = List.of("in-order", "twice", "reversed", "shuffled");

  /** One job serves all cases of an order, each with a topic and a table of its own. */
  private static Tool mirrored(String order) {
    return TOOLS.computeIfAbsent(
        order,
        unused -> {
          Tool tool = new Tool(folder.resolve(order));
          Case.all().forEach(each -> TestKafka.create(order + "." + each, 3, Map.of()));
          int parts = order.equals("in-order") ? 1 : 2;
          for (int part = 0; part < parts; part++) {
            for (Case each : Case.all()) {
              List<Message> events = arranged(each, order);
              TestKafka.send(
                  order + "." + each,
                  events.subList(events.size() * part / parts, events.size() * (part + 1) / parts));
            }
            Result result = once(tool, order);
            if (part == parts - 1) {
              assertThat(result.json().get("paused").findValuesAsText("table"))
                  .as(result.err())
                  .containsExactlyInAnyOrder(
                      "silver.pg-add-column-default",
                      "silver.pg-null-with-default-lossy",
                      "silver.pg-resnapshot");
              result.json().get("paused").findValuesAsText("remedy").forEach(CasesIT::follow);
              once(tool, order).exits(0);
            }
          }
          return tool;
        });
  }

  private static Result once(Tool tool, String order) {
    return tool.run(
        "run",
        "--once",
        "--json",
        "--bootstrap-servers",
        TestKafka.servers(),
        "--topic-pattern",
        order + "[.].*",
        "--parallelism",
        "2",
        "--column-type",
        "InvoiceDate=timestamp",
        "--deletes",
        order.equals("twice") ? "equality" : "position",
        "--no-maintenance=" + !order.equals("in-order"));
  }

  private static void follow(String remedy) {
    assertThatCode(() -> Tool.asPrinted(remedy).exits(0)).doesNotThrowAnyException();
  }

  private static List<Message> arranged(Case each, String order) {
    List<Message> events = new ArrayList<>(each.events());
    switch (order) {
      case "twice" -> events.addAll(each.events());
      case "reversed" -> Collections.reverse(events);
      case "shuffled" -> Collections.shuffle(events, new Random(each.name().hashCode()));
      default -> {}
    }
    return events;
  }

  static Stream<Arguments> everyCaseInEveryOrder() {
    return ORDERS.stream()
        .flatMap(order -> Case.all().stream().map(each -> Arguments.of(order, each)));
  }

  @ParameterizedTest(name = "{1} {0}")
  @MethodSource("everyCaseInEveryOrder")
  void endsAsTheDatabaseDid(String order, Case each) {
    each.check(mirrored(order).rows("silver." + each));
    if (order.equals("shuffled")) {
      VerifyTopicIT.assertVerdict(mirrored(order).on(order + "." + each, "verify"), "equal");
    }
  }

  @Test
  @Tag("slow")
  void columnsKeepTheSourcesNamesOrderAndTypes() {
    assertThat(columns("silver.pg-basic"))
        .containsExactly(
            "InvoiceNo string",
            "StockCode string",
            "Description string",
            "Quantity int",
            "InvoiceDate timestamp",
            "UnitPrice double",
            "CustomerID double",
            "Country string",
            "_cdc_version binary")
        .isEqualTo(columns("silver.pg-basic-schemaless"));
    assertThat(columns("silver.pg-add-column"))
        .contains("Quantity long")
        .endsWith("Country string", "Channel string", "_cdc_version binary");
    assertThat(columns("silver.pg-types"))
        .contains(
            "price decimal(12, 2)",
            "free string",
            "day date",
            "clock string",
            "tstz timestamptz",
            "r float",
            "raw binary",
            "tags list<string>");
  }

  @Test
  void nothingIsRejected() {
    for (Case each : Case.all()) {
      assertThat(mirrored("in-order").rows("silver." + each + "__rejects"))
          .as(each.name())
          .isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "pg-basic",
        "pg-toast",
        "pg-toast-key-change",
        "pg-truncate",
        "pg-resnapshot",
        "pg-add-column-default",
        "pg-unwrapped",
        "pg-redelivery",
        "pg-add-column",
        "mysql-log-reset"
      })
  @Tag("slow")
  void replayJudgesEveryEventAndWritesNothing(String name) {
    Result replay = mirrored("in-order").on("in-order." + name, "replay").exits(0);
    assertThat(replay.count("events"))
        .isEqualTo(new Case(name).events().size())
        .isEqualTo(replay.count("skipped") + replay.count("ignored"));
    assertThat(replay.count("dataFilesWritten")).isZero();
    assertThat(replay.json().get("after")).isEqualTo(replay.json().get("before"));
  }

  private static List<String> columns(String table) {
    return mirrored("in-order")
        .withTable(
            table,
            stored ->
                stored.schema().columns().stream()
                    .map(column -> column.name() + " " + column.type())
                    .toList());
  }
}

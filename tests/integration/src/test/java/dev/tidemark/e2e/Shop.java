package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.Companions;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.commons.lang3.ArrayUtils;

/** A database of several tables, and the commands that mirror all of them. */
final class Shop {
  private static final AtomicInteger SHOPS = new AtomicInteger();

  final String prefix = "shop" + SHOPS.incrementAndGet();
  final Tool tool;

  Shop(Path home) {
    tool = new Tool(home);
  }

  /** A name without a schema is in {@code public}. */
  SourceTable table(String name, String key, String columns) {
    return new SourceTable(prefix + (name.contains(".") ? "." : ".public.") + name, key, columns);
  }

  Result once(String... more) {
    return run(ArrayUtils.add(more, "--once"));
  }

  Running start(String... more) {
    return new Running(() -> run(ArrayUtils.addAll(more, "--commit-interval", "200ms")));
  }

  private Result run(String... more) {
    return withKafka("run", ArrayUtils.addAll(more, "--topic-pattern", prefix + "([.].*)?"));
  }

  Result withKafka(String command, String... more) {
    return tool.run(
        ArrayUtils.addAll(
            new String[] {command, "--json", "--bootstrap-servers", TestKafka.servers()}, more));
  }

  Result alter(String table, String... options) {
    return tool.run(
        ArrayUtils.addAll(new String[] {"alter", "--table", "silver." + table}, options));
  }

  /** Each row of {@code silver.<table>} as its values, with spaces between them. */
  List<String> rows(String table) {
    return tool.rows("silver." + table).stream()
        .map(row -> row.valueStream().map(JsonNode::asText).collect(Collectors.joining(" ")))
        .sorted()
        .toList();
  }

  void awaitRows(String table, String... expected) {
    Tool.awaitThat(() -> assertThat(rows(table)).containsExactlyInAnyOrder(expected));
  }

  List<String> reasons(String table) {
    return tool.rows(Companions.rejects("silver." + table)).stream()
        .map(row -> row.path("reason").asText())
        .toList();
  }

  Result status(String table) {
    return withKafka("status", "--table", "silver." + table);
  }

  /** Returns what {@code status} then says. */
  JsonNode awaitPaused(String table) {
    Tool.awaitThat(
        () -> assertThat(status(table).json().path("verdict").asText()).isEqualTo("paused"));
    return status(table).exits(3).json();
  }

  /** Waits for the table to pause, and runs the remedy as it is printed. */
  void mend(String table) throws Exception {
    Tool.asPrinted(awaitPaused(table).path("remedy").asText()).exits(0);
  }

  void awaitAllEqual() {
    Tool.awaitThat(
        () ->
            assertThat(withKafka("verify", "--all").exits(0).json().findValuesAsText("verdict"))
                .containsOnly("equal"));
  }
}

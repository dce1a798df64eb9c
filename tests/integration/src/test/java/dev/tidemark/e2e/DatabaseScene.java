package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.io.TempDir;

/** A database, its mirror, and the ways in which tests run and compare them. */
abstract class DatabaseScene {
  @TempDir Path home;
  Tool tool;
  LoggedDatabase database;

  void open(LoggedDatabase source, String... statements) throws SQLException {
    tool = new Tool(home);
    database = source;
    database.execute(statements);
  }

  void open(LoggedDatabase.Kind kind, String... statements) throws Exception {
    open(new LoggedDatabase(kind), statements);
  }

  Result once(String tables, String... more) {
    return tool.run(
        database.command("run", ArrayUtils.addAll(more, "--source-table", tables, "--once")));
  }

  CompletableFuture<Result> onceInBackground(String tables, String... more) {
    return CompletableFuture.supplyAsync(
        () -> once(tables, more), work -> new Thread(work, "run").start());
  }

  Running start(String tables, String... more) {
    return tool.inBackground(
        database.command(
            "run",
            ArrayUtils.addAll(more, "--source-table", tables, "--commit-interval", "200ms")));
  }

  /** Each row of a mirror, as the values of these columns with spaces between them. */
  List<String> rows(String table, String... columns) {
    return tool.rows("silver." + table).stream().map(row -> line(row, columns)).sorted().toList();
  }

  static String line(JsonNode row, String... columns) {
    return Stream.of(columns)
        .map(column -> row.path(column).asText())
        .collect(Collectors.joining(" "));
  }

  void assertMirrored(String table, String... columns) throws SQLException {
    List<String> expected = new ArrayList<>();
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement();
        ResultSet result =
            statement.executeQuery("SELECT " + String.join(", ", columns) + " FROM " + table)) {
      while (result.next()) {
        List<String> values = new ArrayList<>();
        for (String column : columns) {
          values.add(result.getString(column));
        }
        expected.add(String.join(" ", values));
      }
    }
    assertThat(rows(table, columns)).isEqualTo(expected.stream().sorted().toList());
  }

  /** The statements that {@code init} gives for the problems that it finds. */
  static String[] remedies(Result init) {
    return init.json()
        .path("advice")
        .valueStream()
        .filter(each -> each.path("blocks").asBoolean())
        .flatMap(each -> each.path("sql").valueStream())
        .map(JsonNode::asText)
        .toArray(String[]::new);
  }

  Result init() {
    return tool.run(database.command("init", "--output", home.toString(), "--overwrite"));
  }
}

package dev.tidemark.e2e;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.Json;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the cases in fixtures/database-cases, as their README says. */
@Tag("slow")
class DatabaseCasesIT extends DatabaseScene {
  private static final Path CASES = Workspace.ROOT.resolve("fixtures/database-cases");

  private final List<String> options = new ArrayList<>();

  static Stream<String> cases() {
    return Stream.of(requireNonNull(CASES.toFile().listFiles(File::isDirectory)))
        .map(File::getName)
        .filter(name -> name.matches(System.getProperty("tidemark.cases", ".*")))
        .sorted();
  }

  @ParameterizedTest
  @MethodSource("cases")
  void endsAsTheDatabaseHasIt(String name) throws Exception {
    Path folder = CASES.resolve(name);
    JsonNode about = Json.read(Files.readString(folder.resolve("case.json")), JsonNode.class);
    String schema = StringUtils.substringBefore(about.get("tables").fieldNames().next(), '.');
    about.path("options").forEach(option -> options.add(option.asText()));
    open(databaseFor(about, schema, Files.readString(folder.resolve("before.sql"))));

    try (JobZone unused = new JobZone(about.path("job-zone").asText("UTC"))) {
      for (String script : List.of("before.sql", "after.sql")) {
        play(folder.resolve(script));
        Result result = once(schema + ".*", options.toArray(String[]::new));
        if (result.status() != 0 && about.has("must")) {
          assertThat(result.text()).containsIgnoringCase(about.get("says").asText());
          goForward(result, about);
          result = once(schema + ".*", options.toArray(String[]::new));
        }
        result.exits(0);
      }
      for (Map.Entry<String, JsonNode> table : about.get("tables").properties()) {
        assertAnswers(
            StringUtils.substringAfter(table.getKey(), '.'),
            table.getValue().get("query").asText());
      }
      if (about.path("verify").asBoolean()) {
        tool.run(database.command("verify", "--all")).exits(0);
      }
    } finally {
      if (!database.isPostgres()) {
        database.execute("SET GLOBAL binlog_row_metadata = DEFAULT");
      }
      database.drop();
    }
  }

  private static LoggedDatabase databaseFor(JsonNode about, String schema, String script)
      throws Exception {
    if (about.get("database").asText().equals("mysql")) {
      return LoggedDatabase.onMySqlIn(about.path("zone").asText("Europe/Berlin"), schema);
    }
    return script.contains("lc_")
        ? LoggedDatabase.onPostgres18()
        : new LoggedDatabase(LoggedDatabase.Kind.POSTGRES);
  }

  /** As psql does, this runs the answer to a query that ends in its command gexec. */
  private void play(Path script) throws Exception {
    List<String> statements = new ArrayList<>();
    for (String line : Files.readAllLines(script)) {
      statements.add(line.endsWith("\\gexec") ? database.value(line.replace("\\gexec", "")) : line);
    }
    database.execute(statements.toArray(String[]::new));
  }

  /** Gives the key that the message asks for, or else runs the statements that init prints. */
  private void goForward(Result told, JsonNode about) throws SQLException {
    if (told.text().contains("--key")) {
      about
          .get("tables")
          .elements()
          .next()
          .get("key")
          .forEach(column -> options.add("--key=" + column.asText()));
    } else {
      database.execute(remedies(init()));
    }
  }

  private void assertAnswers(String table, String query) throws SQLException {
    List<Map<String, String>> expected = new ArrayList<>();
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement()) {
      statement.execute(
          database.isPostgres() ? "SET timezone = 'UTC'" : "SET time_zone = '+00:00'");
      ResultSet result = statement.executeQuery(query);
      while (result.next()) {
        Map<String, String> row = new TreeMap<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.put(result.getMetaData().getColumnLabel(i), textOf(result.getObject(i)));
        }
        expected.add(row);
      }
    }
    List<Map<String, String>> held = new ArrayList<>();
    for (JsonNode stored : tool.rows("silver." + table)) {
      Map<String, String> row = new TreeMap<>();
      for (String column : expected.get(0).keySet()) {
        JsonNode value = stored.required(column);
        row.put(column, value.isArray() ? value.toString() : value.asText());
      }
      held.add(row);
    }
    assertThat(held).containsExactlyInAnyOrderElementsOf(expected);
  }

  private static String textOf(Object value) throws SQLException {
    if (value instanceof Array array) {
      return Json.write(array.getArray());
    }
    return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value);
  }
}

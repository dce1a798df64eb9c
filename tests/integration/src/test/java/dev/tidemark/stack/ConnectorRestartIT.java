package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Workspace;
import java.io.StringReader;
import java.sql.Connection;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** The shipped connector settings on the stack's Debezium, with a restart at the worst moment. */
@Tag("slow")
class ConnectorRestartIT {
  private static final String TOPIC = "copy.public.sizes";
  private static final int ROWS = 20;
  private static final int LARGE_ROW = 8;
  private static final int LARGE_BYTES = 50_000;

  /** The rows of a COPY share a log position. One that is too large stops the task among them. */
  @Test
  void aRestartInsideACopyLosesNoRowAndNoName() throws Exception {
    LocalConnect connect = LocalConnect.shared();
    Postgres source = Postgres.start();
    source.execute(
        "CREATE TABLE sizes (id int PRIMARY KEY, größe text)",
        "INSERT INTO sizes VALUES (0, 'from the snapshot')",
        "GRANT SELECT ON sizes TO debezium",
        "ALTER PUBLICATION tidemark ADD TABLE sizes");
    ObjectNode settings =
        ((ObjectNode) Http.JSON.readTree(Workspace.read("debezium-config/postgres.json")))
            .put("database.hostname", "127.0.0.1")
            .put("database.port", "" + source.port())
            .put("table.include.list", "public.sizes")
            .put("topic.prefix", "copy")
            .put("producer.override.max.request.size", "" + LARGE_BYTES);
    String connector = connect.url() + "/connectors/copy";
    Tool tool = new Tool(Workspace.newDirectory("home"));
    String[] run = {
      "run", "--once", "--bootstrap-servers", connect.bootstrapServers(), "--topic", TOPIC
    };
    try {
      Http.send("PUT", connector + "/config", settings);
      Workspace.await("the snapshot is in").until(() -> tool.run(run).status() == 0);

      copyRows(source);
      Workspace.await("the task has failed")
          .until(
              () -> Http.get(connector + "/status").at("/tasks/0/state").asText().equals("FAILED"));
      tool.run(run);
      assertThat(ids(tool)).hasSize(LARGE_ROW);

      Http.send(
          "PUT", connector + "/config", settings.without("producer.override.max.request.size"));
      source.execute("INSERT INTO sizes VALUES (" + (ROWS + 1) + ", 'after the restart')");
      Workspace.await("the connector has gone on")
          .until(() -> tool.run(run).status() != 1 && ids(tool).contains(ROWS + 1));
    } finally {
      Http.send("DELETE", connector);
    }

    assertThat(ids(tool)).isEqualTo(IntStream.rangeClosed(0, ROWS + 1).boxed().toList());
    tool.run(run).exits(0);
    assertThat(tool.rows("silver.sizes"))
        .allSatisfy(row -> assertThat(row.path("größe").isTextual()).isTrue());
  }

  private static void copyRows(Postgres source) throws Exception {
    String rows =
        IntStream.rangeClosed(1, ROWS)
            .mapToObj(id -> id + "\t" + "x".repeat(id == LARGE_ROW ? LARGE_BYTES : 1) + "\n")
            .collect(Collectors.joining());
    try (Connection connection = source.connect()) {
      connection
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn("COPY sizes FROM STDIN", new StringReader(rows));
    }
  }

  private static List<Integer> ids(Tool tool) {
    return tool.rows("silver.sizes").stream().map(row -> row.get("id").asInt()).sorted().toList();
  }
}

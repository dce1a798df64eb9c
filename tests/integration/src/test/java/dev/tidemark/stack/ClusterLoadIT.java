package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.ChunkGate;
import dev.tidemark.e2e.LoggedDatabase;
import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A load and a reload by three TaskManagers, under transfers, key changes and a kill. */
@Tag("slow")
@Tag("cluster")
class ClusterLoadIT {
  private static final int TASK_MANAGERS = 3;
  private static final int ACCOUNTS = 300;
  private static final int BALANCE = 1_000;

  private final Random random = new Random(1);
  private LoggedDatabase database;
  private ChunkGate gate;
  private Tool tool;

  @ParameterizedTest
  @EnumSource
  void eachTaskManagerReadsChunksAndEverySnapshotIsWhole(LoggedDatabase.Kind kind)
      throws Exception {
    tool = new Tool(Workspace.newDirectory("home"));
    database = new LoggedDatabase(kind);
    database.execute(
        "CREATE TABLE accounts (id int PRIMARY KEY, owner int, balance int, notes text)",
        database.isPostgres() ? "ALTER TABLE accounts ALTER notes SET STORAGE EXTERNAL" : "DO 0",
        "INSERT INTO accounts SELECT i, i, %d, repeat(concat('note ', i), 500) FROM %s"
            .formatted(BALANCE, database.numbers(ACCOUNTS)));
    gate = database.gate();
    gate.hold("accounts");
    String settings =
        tool.file("settings.yaml", "table-properties: {tidemark.load.chunk-rows: 10}");

    try (FlinkCluster cluster = FlinkCluster.ofSingleSlots(TASK_MANAGERS)) {
      cluster
          .flink("run", "--detached", Distribution.built().jobJar())
          .args(List.of(database.command("run", "--source-table", "accounts")))
          .args("--home", tool.home(), "--config", settings)
          .args("--parallelism", TASK_MANAGERS, "--commit-interval", "500ms")
          .run()
          .exits(0);
      readChunksOnAll(cluster);
      cluster.killAndReplaceTaskManager();
      readChunksOnAll(cluster);
      assertThat(tool.rows("silver.accounts")).isEmpty();
      gate.open();
      awaitEqual();

      database.execute(
          database.logging("accounts", false),
          "UPDATE accounts SET notes = 'mended' WHERE owner <= 30",
          database.logging("accounts", true));
      gate.hold("accounts");
      tool.run("reload", "--no-wait").exits(0);
      readChunksOnAll(cluster);
      gate.open();
      awaitEqual();
    }

    tool.withTable(
        "silver.accounts",
        table ->
            assertThat(table.snapshots())
                .map(snapshot -> Tool.rows(table, snapshot))
                .allMatch(rows -> rows.size() == ACCOUNTS)
                .map(rows -> rows.stream().mapToInt(row -> row.get("balance").asInt()).sum())
                .containsOnly(ACCOUNTS * BALANCE));
  }

  /** A lane asks for a chunk only when it has read the one before. */
  private void readChunksOnAll(FlinkCluster cluster) throws Exception {
    for (int round = 0; round < 3; round++) {
      Workspace.await("each TaskManager asks for a chunk")
          .until(
              () -> {
                List<Long> asking = new ArrayList<>();
                for (long process : cluster.taskManagerIds()) {
                  if (gate.waitingPorts().stream().anyMatch(portsOf(process)::contains)) {
                    asking.add(process);
                  }
                }
                return asking.size() == TASK_MANAGERS;
              });
      for (int i = 0; i < 10; i++) {
        transfer();
      }
      gate.admit(gate.waiting());
    }
  }

  /** The account that pays also moves to the other end of the keys. */
  private void transfer() throws SQLException {
    database.execute(
        "BEGIN",
        "UPDATE accounts SET balance = balance - 7, id = -id WHERE owner = "
            + (1 + random.nextInt(ACCOUNTS)),
        "UPDATE accounts SET balance = balance + 7 WHERE owner = " + (1 + random.nextInt(ACCOUNTS)),
        "COMMIT");
  }

  private void awaitEqual() {
    Workspace.await("the mirror equals the database")
        .untilAsserted(() -> tool.run(database.command("verify", "--all")).exits(0));
  }

  /** The local ports of a process's connections, as Linux lists them. */
  private static Set<Integer> portsOf(long process) throws IOException {
    Path folder = Path.of("/proc/" + process);
    List<String> open = new ArrayList<>();
    try (Stream<Path> descriptors = Files.list(folder.resolve("fd"))) {
      for (Path descriptor : descriptors.toList()) {
        try {
          open.add(Files.readSymbolicLink(descriptor).toString());
        } catch (IOException closedMeanwhile) {
          // A lane that waits keeps its connection.
        }
      }
    }
    List<String> sockets = new ArrayList<>();
    for (String list : List.of("net/tcp", "net/tcp6")) {
      if (Files.exists(folder.resolve(list))) {
        sockets.addAll(Files.readAllLines(folder.resolve(list)));
      }
    }
    return sockets.stream()
        .map(line -> line.trim().split("\\s+", -1))
        .filter(fields -> open.contains("socket:[" + fields[9] + "]"))
        .map(fields -> Integer.parseInt(fields[1].replaceFirst(".*:", ""), 16))
        .collect(Collectors.toSet());
  }
}

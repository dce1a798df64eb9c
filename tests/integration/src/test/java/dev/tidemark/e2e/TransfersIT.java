package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.Pause;
import dev.tidemark.fixtures.Program;
import dev.tidemark.mirror.Summary;
import dev.tidemark.table.FencingToken;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.apache.iceberg.relocated.com.google.common.collect.Streams;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Money moves between accounts while the job is killed and the database crashes. */
@Tag("slow")
class TransfersIT {
  private static final int ACCOUNTS = 50;
  private static final int BALANCE = 1_000;

  @TempDir Path home;
  private final Random random = new Random(1);
  private Tool tool;
  private LoggedDatabase database;
  private Program.Running job;
  private volatile boolean done;

  @ParameterizedTest
  @EnumSource
  void everySnapshotHasTheSameTotalAndTheEndEqualsTheDatabase(LoggedDatabase.Kind kind)
      throws Exception {
    tool = new Tool(home);
    database = new LoggedDatabase(kind);
    database.execute(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance int, paid int)",
        "CREATE TABLE transfers (id int PRIMARY KEY, amount int)",
        "INSERT INTO accounts SELECT i, " + BALANCE + ", 0 FROM " + database.numbers(ACCOUNTS),
        "INSERT INTO transfers VALUES (0, 0)");
    CompletableFuture<Void> load =
        CompletableFuture.runAsync(
            this::transferUntilDone, work -> new Thread(work, "transfers").start());
    start();
    try {
      for (int round = 0; round < 2; round++) {
        awaitCommits();
        killAndStart();
        awaitCommits();
        database.restart();
      }
      awaitCommits();
      done = true;
      load.join();
      int transfers = Integer.parseInt(database.value("SELECT count(*) FROM transfers"));
      Tool.awaitThat(() -> assertThat(tool.rows("silver.transfers")).hasSize(transfers));
      job.process().destroy();
      job.result(Tool.PATIENCE).exits(0);
    } finally {
      done = true;
      job.close();
    }

    assertThat(
            tool.run(database.command("verify", "--all"))
                .exits(0)
                .json()
                .findValuesAsText("verdict"))
        .containsExactly("equal", "equal");
    assertThat(sums("accounts", "balance").values())
        .hasSizeGreaterThan(10)
        .containsOnly((long) ACCOUNTS * BALANCE);
    Map<String, Long> paid = sums("accounts", "paid");
    Map<String, Long> transferred = sums("transfers", "amount");
    paid.keySet().retainAll(transferred.keySet());
    assertThat(paid).hasSizeGreaterThan(10);
    assertThat(transferred).containsAllEntriesOf(paid);
  }

  /** The sum of a column in each write, by the write's cut. */
  private Map<String, Long> sums(String name, String column) {
    return tool.withTable(
        "silver." + name,
        table ->
            Streams.stream(table.snapshots())
                .filter(FencingToken::isWrite)
                .collect(
                    Collectors.toMap(
                        snapshot -> snapshot.summary().get(Summary.CUT.name()),
                        snapshot ->
                            Tool.rows(table, snapshot).stream()
                                .mapToLong(row -> row.get(column).asLong())
                                .sum())));
  }

  private void transferUntilDone() {
    for (int id = 1; !done; id++) {
      try (Connection connection = database.connect();
          Statement statement = connection.createStatement()) {
        connection.setAutoCommit(false);
        for (; !done; id++) {
          int amount = 1 + random.nextInt(9);
          statement.execute(
              "UPDATE accounts SET balance = balance - %d, paid = paid + %1$d WHERE id = %d"
                  .formatted(amount, 1 + random.nextInt(ACCOUNTS)));
          statement.execute("INSERT INTO transfers VALUES (%d, %d)".formatted(id, amount));
          statement.execute(
              "UPDATE accounts SET balance = balance + %d WHERE id = %d"
                  .formatted(amount, 1 + random.nextInt(ACCOUNTS)));
          statement.execute(id % 10 == 0 ? "ROLLBACK" : "COMMIT");
          Pause.of(Duration.ofMillis(10));
        }
      } catch (SQLException databaseIsDown) {
        Pause.of(Duration.ofMillis(100));
      }
    }
  }

  private void start() throws IOException {
    job =
        tool.process(
                "512m",
                database.command("run", "--source-table", "*", "--commit-interval", "300ms"))
            .start();
  }

  private void killAndStart() throws IOException {
    job.close();
    start();
  }

  private void awaitCommits() throws Exception {
    for (int commits = 0; commits < 3; commits++) {
      int before = tool.rows("silver.transfers").size();
      Tool.awaitThat(
          () ->
              assertThat(!job.process().isAlive() || tool.rows("silver.transfers").size() > before)
                  .as(Program.text(job.err()))
                  .isTrue());
      assertThat(job.process().isAlive()).as(Program.text(job.err())).isTrue();
    }
  }
}

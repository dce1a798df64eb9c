package dev.tidemark.benchmarks;

import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.dialect.Databases;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.util.Collections;
import java.util.Locale;
import org.apache.commons.io.FileUtils;

/**
 * The job and an idle consumer each read the same changes from a slot of their own. Each also reads
 * a single change, which gives the time that it takes to start and stop.
 */
record DatabaseSpeed(DatabaseLogin login) {
  static final String TABLE = "tidemark_benchmark";
  private static final String JOB = TABLE + "_job";
  private static final String IDLE = TABLE + "_idle";
  private static final int TRANSACTION = 100;

  private static final String ROWS =
      """
      INSERT INTO %s SELECT i, 'S' || i %% 4000, 'PRODUCT ' || md5((i %% 4000)::text), 1 + i %% 12,
        timestamp '2011-01-01' + i * interval '1 second', i %% 900 / 100.0, 12000 + i %% 4000, 'United Kingdom'
      FROM generate_series(%s) i\
      """;

  void run(int changes, int rounds, PrintWriter out) throws Exception {
    try (Database database = Databases.open(login)) {
      for (int round = 0; round < rounds; round++) {
        FileUtils.deleteDirectory(Bench.FOLDER.toFile());
        Files.createDirectories(Bench.FOLDER);
        database.execute(
            "CREATE TABLE "
                + TABLE
                + " (\"InvoiceNo\" int PRIMARY KEY, \"StockCode\" text, \"Description\" text,"
                + " \"Quantity\" int, \"InvoiceDate\" timestamp, \"UnitPrice\" float8,"
                + " \"CustomerID\" float8, \"Country\" text)");
        try {
          database.execute(ROWS.formatted(TABLE, "-1, -1"));
          database.execute("CREATE PUBLICATION " + IDLE + " FOR TABLE " + TABLE);
          tidemark("run", "--once", "--no-maintenance", "--slot", JOB);
          double[] starts = both(database, ROWS.formatted(TABLE, "-2, -2"), 1);
          double[] all = both(database, mixed(changes), changes);
          tidemark("verify", "--table", "silver." + TABLE);
          double job = changes / (all[0] - starts[0]);
          double idle = changes / (all[1] - starts[1]);
          out.printf(
              Locale.ROOT,
              "Changes a second: the job %,.0f, the idle consumer %,.0f, which is %.0f%%%n",
              job,
              idle,
              100 * job / idle);
        } finally {
          database.execute(database.removal(JOB) + database.removal(IDLE) + "DROP TABLE " + TABLE);
        }
      }
    }
    FileUtils.deleteDirectory(Bench.FOLDER.toFile());
  }

  /** Each transaction inserts some rows, and updates as many earlier ones. */
  private static String mixed(int changes) {
    int half = TRANSACTION / 2;
    return "DO $$ DECLARE k int; BEGIN FOR t IN 0..%d LOOP %s; k := floor(random() * (t + 1)) * %d; UPDATE %s SET \"Quantity\" = \"Quantity\" + 1 WHERE \"InvoiceNo\" BETWEEN k AND k + %d; COMMIT; END LOOP; END $$"
        .formatted(
            changes / TRANSACTION - 1,
            ROWS.formatted(TABLE, "t * %d, t * %1$d + %d".formatted(half, half - 1)),
            half,
            TABLE,
            half - 1);
  }

  /** The seconds that the job and the idle consumer take for the changes of a statement. */
  private double[] both(Database database, String statement, int changes)
      throws IOException, InterruptedException {
    database.execute(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '"
            + IDLE
            + "'");
    database.execute("SELECT pg_create_logical_replication_slot('" + IDLE + "', 'pgoutput')");
    long start = database.markEnd();
    database.execute(statement);
    database.execute("VACUUM " + TABLE);
    database.execute("CHECKPOINT");
    ProcessBuilder idle =
        Contender.java(
            IdleConsumer.class,
            login.url(),
            String.valueOf(login.user()),
            IDLE,
            Long.toString(start),
            Integer.toString(changes));
    return new double[] {tidemark("run", "--once", "--no-maintenance"), Cost.of(idle).seconds()};
  }

  private double tidemark(String... arguments) throws IOException, InterruptedException {
    ProcessBuilder command =
        Contender.launcher("-Xms4g -Xmx4g", Bench.FOLDER.resolve("home"), arguments);
    Collections.addAll(
        command.command(), "--jdbc-url", login.url(), "--jdbc-user", String.valueOf(login.user()));
    Collections.addAll(command.command(), "--source-table", "public." + TABLE);
    return Cost.of(command).seconds();
  }
}

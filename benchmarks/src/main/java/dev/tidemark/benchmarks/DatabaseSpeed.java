package dev.tidemark.benchmarks;

import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.Dialect;
import dev.tidemark.dialect.Databases;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.io.FileUtils;

/**
 * The jobs of two checkouts read the same changes, one after the other. Each also reads a single
 * transaction, which gives the time that it takes to start and stop.
 */
record DatabaseSpeed(DatabaseLogin login, Path beside) {
  private static final String TABLE = "tidemark_benchmark";
  private static final int INSERTS = 50;
  private static final List<String> JOBS = List.of("own", "beside");

  void run(int changes, int rounds, PrintWriter out) throws Exception {
    try (Database database = Databases.open(login)) {
      for (int round = 0; round < rounds; round++) {
        FileUtils.deleteDirectory(Bench.FOLDER.toFile());
        Files.createDirectories(Bench.FOLDER);
        database.execute(
            ("CREATE TABLE %s (invoice int PRIMARY KEY, stock_code text, description text,"
                    + " quantity int, sold %s, price float8, customer float8, country text)")
                .formatted(TABLE, login.dialect() == Dialect.MYSQL ? "datetime" : "timestamp"));
        try {
          both(0, 1);
          double[] starts = both(1, 2);
          double[] all = both(2, 2 + changes / INSERTS / 2);
          tidemark("own", "verify", "--table", "silver." + TABLE);
          double own = changes / (all[0] - starts[0]);
          double other = changes / (all[1] - starts[1]);
          out.printf(
              Locale.ROOT,
              "Changes a second: %,.0f, and %,.0f in the other checkout, so %.2f times as many."
                  + " With start and stop, %.1f s and %.1f s.%n",
              own,
              other,
              own / other,
              all[0],
              all[1]);
        } finally {
          for (String job : JOBS) {
            Optional.ofNullable(database.removal(TABLE + job)).ifPresent(database::execute);
          }
          database.execute("DROP TABLE " + TABLE);
        }
      }
    }
    FileUtils.deleteDirectory(Bench.FOLDER.toFile());
  }

  /** The seconds that each job takes for these transactions. */
  private double[] both(int from, int to) throws IOException, InterruptedException, SQLException {
    Random random = new Random(from);
    try (Connection connection = login.connect();
        Statement statement = connection.createStatement()) {
      connection.setAutoCommit(false);
      // Each transaction inserts some rows, and updates as many earlier ones.
      for (int first = from * INSERTS; first < to * INSERTS; first += INSERTS) {
        statement.execute(
            IntStream.range(first, first + INSERTS)
                .mapToObj(DatabaseSpeed::row)
                .collect(Collectors.joining(",", "INSERT INTO " + TABLE + " VALUES ", "")));
        int updated = random.nextInt(first + 1);
        statement.execute(
            "UPDATE %s SET quantity = quantity + 1 WHERE invoice BETWEEN %s AND %s"
                .formatted(TABLE, updated, updated + INSERTS - 1));
        connection.commit();
      }
      if (login.dialect() == Dialect.POSTGRESQL) {
        connection.setAutoCommit(true);
        statement.execute("VACUUM ANALYZE " + TABLE);
        statement.execute("CHECKPOINT");
      }
    }
    double[] seconds = new double[JOBS.size()];
    for (int i = 0; i < seconds.length; i++) {
      String job = JOBS.get(i);
      seconds[i] = tidemark(job, "run", "--once", "--no-maintenance", "--slot", TABLE + job);
    }
    return seconds;
  }

  private static String row(int i) {
    return "(%s, 'S%s', 'PRODUCT %s WITH A NAME OF SOME LENGTH', %s, '%s', %s, %s, 'United Kingdom')"
        .formatted(
            i,
            i % 4000,
            i % 4000,
            1 + i % 12,
            LocalDateTime.of(2011, 1, 1, 0, 0).plusSeconds(i),
            i % 900 / 100.0,
            12_000 + i % 4000);
  }

  private double tidemark(String job, String... arguments)
      throws IOException, InterruptedException {
    ProcessBuilder process =
        Contender.launcher("-Xms4g -Xmx4g", Bench.FOLDER.resolve(job), arguments);
    List<String> command = process.command();
    if (job.equals("beside")) {
      command.set(0, beside.resolve("tidemark").toString());
    }
    Collections.addAll(command, "--jdbc-url", login.url(), "--source-table", TABLE);
    Collections.addAll(command, "--jdbc-user", String.valueOf(login.user()));
    return Cost.of(process).seconds();
  }
}

package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tidemark.demo.EmbeddedKafka;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A throwaway PostgreSQL or MariaDB on loopback. The test is skipped if the program is missing. */
record VerifyDatabase(String url, Path passwordFile, AutoCloseable stop) {
  static final String USER = "checker";
  static final String PASSWORD = "tide-table-42";
  private static final boolean ROOT = System.getProperty("user.name").equals("root");

  static VerifyDatabase postgres(Path folder) throws Exception {
    Path bin = program("initdb").getParent();
    Path password = Files.writeString(folder.resolve("password"), PASSWORD + "\n");
    List<String> as = ROOT ? List.of("runuser", "-u", "postgres", "--") : List.of();
    if (ROOT) {
      run(folder, List.of(), "chown", "-R", "postgres", folder.toString());
    }
    int port = EmbeddedKafka.freePort();
    String control = bin.resolve("pg_ctl").toString();
    run(
        folder,
        as,
        bin.resolve("initdb").toString(),
        "-D",
        "data",
        "-U",
        USER,
        "--pwfile=password",
        "-A",
        "scram-sha-256",
        "-E",
        "UTF8",
        "--no-locale",
        "--no-sync");
    run(
        folder,
        as,
        control,
        "-D",
        "data",
        "-l",
        "server.log",
        "-w",
        "start",
        "-o",
        "-F -h 127.0.0.1 -k '' -p " + port);
    return new VerifyDatabase(
        "jdbc:postgresql://127.0.0.1:" + port + "/postgres",
        password,
        () -> run(folder, as, control, "-D", "data", "-m", "immediate", "stop"));
  }

  static VerifyDatabase mariaDb(Path folder) throws Exception {
    String data = "--datadir=" + folder.resolve("data");
    String server = program("mariadbd").toString();
    run(
        folder,
        List.of(),
        program("mariadb-install-db").toString(),
        "--no-defaults",
        data,
        "--skip-test-db");
    Path setup =
        Files.writeString(
            folder.resolve("setup.sql"),
            "CREATE DATABASE shop;\nGRANT ALL ON *.* TO %s@'127.0.0.1' IDENTIFIED BY '%s';\n"
                .formatted(USER, PASSWORD));
    int port = EmbeddedKafka.freePort();
    Process process =
        start(
            folder,
            List.of(
                server,
                "--no-defaults",
                data,
                "--user=" + System.getProperty("user.name"),
                "--bind-address=127.0.0.1",
                "--port=" + port,
                "--socket=socket",
                "--skip-name-resolve",
                "--default-time-zone=+02:00",
                "--init-file=" + setup));
    VerifyDatabase database =
        new VerifyDatabase(
            "jdbc:mysql://127.0.0.1:" + port + "/shop",
            Files.writeString(folder.resolve("password"), PASSWORD),
            () -> process.destroyForcibly().waitFor());
    try {
      await()
          .atMost(Duration.ofMinutes(1))
          .ignoreExceptions()
          .untilAsserted(() -> database.execute("SELECT 1"));
    } catch (RuntimeException e) {
      database.stop.close();
      throw e;
    }
    return database;
  }

  void execute(String script) throws SQLException {
    String direct = url.replace("jdbc:mysql:", "jdbc:mariadb:") + "?allowMultiQueries=true";
    try (Connection connection = DriverManager.getConnection(direct, USER, PASSWORD);
        Statement statement = connection.createStatement()) {
      statement.execute(script);
    }
  }

  private static Path program(String name) {
    List<String> folders = new ArrayList<>(List.of("/usr/sbin"));
    File[] versions = new File("/usr/lib/postgresql").listFiles();
    Stream.of(versions == null ? new File[0] : versions)
        .forEach(version -> folders.add(version + "/bin"));
    folders.addAll(List.of(System.getenv("PATH").split(File.pathSeparator)));
    Path found =
        folders.stream()
            .map(folder -> Path.of(folder, name))
            .filter(Files::isExecutable)
            .findFirst()
            .orElse(null);
    assumeTrue(found != null, name + " is not installed");
    return found;
  }

  private static void run(Path folder, List<String> as, String... command) throws Exception {
    int status = start(folder, Stream.concat(as.stream(), Stream.of(command)).toList()).waitFor();
    assertThat(status).as(Files.readString(folder.resolve("commands.log"))).isZero();
  }

  private static Process start(Path folder, List<String> command) throws IOException {
    return new ProcessBuilder(command)
        .directory(folder.toFile())
        .redirectErrorStream(true)
        .redirectOutput(folder.resolve("commands.log").toFile())
        .start();
  }
}

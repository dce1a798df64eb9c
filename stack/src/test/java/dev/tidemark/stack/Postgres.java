package dev.tidemark.stack;

import static org.junit.jupiter.api.Assumptions.abort;

import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The PostgreSQL of docker-compose.yml, in a container or as a local process. */
record Postgres(int port) implements Source {
  private static final Map<String, String> ENVIRONMENT = ComposeFile.environment("postgres");

  /** Does what the official image does on its first start. */
  static Postgres start() throws Exception {
    Path bin = binaries();
    Path home = Workspace.newDirectory("postgres");
    Path password =
        Files.writeString(home.resolve("password"), ENVIRONMENT.get("POSTGRES_PASSWORD"));
    List<String> asOwner = List.of();
    if (System.getProperty("user.name").equals("root")) {
      new Program("chown", "chown", "-R", "postgres", home).run().expect(0);
      asOwner = List.of("setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups");
    }
    Path data = home.resolve("data");
    new Program("initdb", asOwner, bin.resolve("initdb"), "-D", data, "-U", "postgres")
        .args(
            "--pwfile", password, "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8")
        .in(home)
        .run()
        .expect(0);

    Postgres postgres = new Postgres(Ports.free());
    Program.Running server =
        new Program("postgres", asOwner, bin.resolve("postgres"), "-D", data, "-p", postgres.port)
            .args("-h", "127.0.0.1", "-k", "", "-c", "fsync=off", ComposeFile.arguments("postgres"))
            .in(home)
            .start();
    Workspace.closeAtExit(server::stop);
    server.awaitReady(() -> postgres.client(bin, "pg_isready").run().status() == 0);
    String database = ENVIRONMENT.get("POSTGRES_DB");
    postgres.client(bin, "createdb").args(database).run().expect(0);
    postgres
        .client(bin, "psql")
        .args("-X", "-v", "ON_ERROR_STOP=1", "-d", database)
        .args("-f", "debezium-config/postgres.sql", "-f", "docker/load-seeds.sql")
        .run()
        .expect(0);
    return postgres;
  }

  @Override
  public String kind() {
    return "postgres";
  }

  @Override
  public String table() {
    return "public.online_retail";
  }

  @Override
  public String topic() {
    return "shop." + table();
  }

  @Override
  public String jdbcUrl() {
    return "jdbc:postgresql://127.0.0.1:" + port + "/shop";
  }

  @Override
  public Connection connect() throws SQLException {
    return DriverManager.getConnection(jdbcUrl(), "postgres", ENVIRONMENT.get("POSTGRES_PASSWORD"));
  }

  private Program client(Path bin, String name) {
    return new Program(name, bin.resolve(name), "-h", "127.0.0.1", "-p", port, "-U", "postgres")
        .env(ENVIRONMENT)
        .env("PGPASSWORD", ENVIRONMENT.get("POSTGRES_PASSWORD"));
  }

  private static Path binaries() {
    return IntStream.range(15, 100)
        .mapToObj(version -> Path.of("/usr/lib/postgresql/" + version + "/bin"))
        .filter(bin -> Files.isExecutable(bin.resolve("initdb")))
        .findFirst()
        .orElseGet(() -> abort("PostgreSQL is not installed. Run: .ci/install-stack postgresql"));
  }
}

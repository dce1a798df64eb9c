package dev.tidemark.stack;

import dev.tidemark.fixtures.PostgresServer;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;

/** The PostgreSQL of docker-compose.yml, in a container or as a local process. */
record Postgres(int port) implements Source {
  private static final Map<String, String> ENVIRONMENT = ComposeFile.environment("postgres");

  /** Does what the official image does on its first start. */
  static Postgres start() throws Exception {
    PostgresServer server =
        PostgresServer.start(
            "postgres", ENVIRONMENT.get("POSTGRES_PASSWORD"), ComposeFile.arguments("postgres"));
    String database = ENVIRONMENT.get("POSTGRES_DB");
    server.client("createdb").args(database).run().exits(0);
    server
        .client("psql")
        .env(ENVIRONMENT)
        .args("-X", "-v", "ON_ERROR_STOP=1", "-d", database)
        .args("-f", "debezium-config/postgres.sql", "-f", "docker/load-seeds.sql")
        .run()
        .exits(0);
    return new Postgres(server.port());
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
}

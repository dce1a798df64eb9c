package dev.tidemark.dialect;

import dev.tidemark.database.ChunkReader;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.dialect.mysql.MySqlChunks;
import dev.tidemark.dialect.mysql.MySqlDatabase;
import dev.tidemark.dialect.postgres.PostgresChunks;
import dev.tidemark.dialect.postgres.PostgresDatabase;

/** The databases that Tidemark reads by itself. */
public final class Databases {
  private Databases() {}

  public static Database open(DatabaseLogin login) {
    return switch (login.dialect()) {
      case POSTGRESQL -> new PostgresDatabase(login);
      case MYSQL -> new MySqlDatabase(login);
    };
  }

  /** It can read any table, whatever those of the request are. */
  public static ChunkReader openChunks(DatabaseLogin login, ReadRequest request) {
    return switch (login.dialect()) {
      case POSTGRESQL -> PostgresChunks.open(login, request);

      case MYSQL -> new MySqlChunks(login, request);
    };
  }
}

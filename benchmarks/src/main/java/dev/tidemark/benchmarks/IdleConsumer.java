package dev.tidemark.benchmarks;

import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.source.database.Connector;
import dev.tidemark.source.database.ConnectorSettings;
import dev.tidemark.source.database.DatabaseInput;
import java.time.Duration;
import java.util.Map;

/** The limit: Debezium's engine with the job's settings, and a consumer that only counts. */
public final class IdleConsumer {
  private IdleConsumer() {}

  /** Arguments: the URL, the user, the slot, its position and the number of changes. */
  public static void main(String[] args) throws Exception {
    DatabaseInput input =
        new DatabaseInput(
            new DatabaseLogin(args[0], args[1], null),
            Map.of(),
            args[2],
            0,
            Long.MAX_VALUE,
            false,
            false);
    try (Database database = Database.open(input.login())) {
      Map<String, String> settings =
          ConnectorSettings.stream(
              database,
              input,
              database.tables(name -> name.table().equals(DatabaseSpeed.TABLE), input.slot()));
      try (Connector connector =
          Connector.factory().start(settings, "{\"lsn\":" + args[3] + "}", () -> {})) {
        for (long left = Long.parseLong(args[4]); left > 0; ) {
          left -=
              connector.poll(Duration.ofSeconds(1)).stream()
                  .filter(record -> record.topic().endsWith(DatabaseSpeed.TABLE))
                  .count();
        }
      }
    }
    System.exit(0);
  }
}

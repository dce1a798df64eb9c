package dev.tidemark.source.database;

import dev.tidemark.common.TidemarkException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/** A running Debezium connector. Its implementation ships in a jar of its own. */
public interface Connector extends AutoCloseable {
  /**
   * A field with this parameter holds its value as JSON, and the parameter is the schema of that.
   */
  String SCHEMA = "tidemark.schema";

  /**
   * The setting that holds, as JSON and by {@link #unquoted} names, how a snapshot selects some
   * columns.
   */
  String SNAPSHOT_COLUMNS = "tidemark.snapshot-columns";

  /** Debezium has its own ways to quote a name. */
  static String unquoted(String name) {
    return name.replaceAll("[\"`]", "");
  }

  String JAR = "tidemark-database.jar";

  /** Starts connectors. */
  interface Factory {
    /**
     * Returns at once.
     *
     * @param offset Debezium's offset as JSON, or null for none
     * @param onRecords is called on another thread when there is something to poll
     */
    Connector start(Map<String, String> settings, @Nullable String offset, Runnable onRecords);

    /**
     * Returns at once.
     *
     * @param opening is called on another thread before any row is read, with what opens the
     *     snapshot. The rows are those of the last time that it runs that.
     */
    Connector startMySqlSnapshot(Map<String, String> settings, Consumer<Runnable> opening);
  }

  static Factory factory() {
    return ServiceLoader.load(Factory.class, Connector.class.getClassLoader())
        .findFirst()
        .orElseThrow(
            () ->
                TidemarkException.refused(
                    "Reading a database needs "
                        + JAR
                        + ". Put it beside the job jar, or in application mode into usrlib with"
                        + " it."));
  }

  /**
   * The next records, in order; none if none come in time. Throws once the connector has failed.
   */
  List<SourceRecord> poll(Duration patience) throws InterruptedException, ExecutionException;

  /** Tells the database that nothing before this offset will be asked for again. */
  void acknowledge(Map<String, ?> offset) throws InterruptedException;

  @Override
  void close();
}

package dev.tidemark.maintenance;

import dev.tidemark.table.CommitTurn;
import dev.tidemark.table.ForwardingOperations;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.CleanableFailure;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.util.Tasks;

/**
 * A table held at one version: a commit lands directly on it or not at all. Iceberg would replay a
 * lost commit on the newer version with its own checks only; here the caller's checks run again.
 */
final class PinnedOperations extends ForwardingOperations {
  private static final int RETRIES = 30;

  /** Not a CommitFailedException, which Iceberg would retry. */
  private static final class Moved extends RuntimeException implements CleanableFailure {
    private static final long serialVersionUID = 1L;

    Moved(CommitFailedException cause) {
      super(cause);
    }
  }

  private TableMetadata version;

  private PinnedOperations(TableOperations table) {
    super(table);
    this.version = table.refresh();
  }

  /** Runs {@code attempt} on the newest version, again whenever another commit gets in first. */
  static <T> T attempt(Table table, Function<TableOperations, T> attempt) {
    TableOperations operations = ((HasTableOperations) table).operations();
    var result = new AtomicReference<T>();
    try {
      Tasks.foreach(operations)
          .retry(RETRIES)
          .exponentialBackoff(5, 500, Long.MAX_VALUE, 1.3)
          .onlyRetryOn(Moved.class)
          .run(
              each ->
                  CommitTurn.take(
                      table, () -> result.set(attempt.apply(new PinnedOperations(each)))));
    } catch (Moved e) {
      throw new Overtaken("other commits got in first " + RETRIES + " times in a row");
    }
    return Objects.requireNonNull(result.get());
  }

  @Override
  public TableMetadata current() {
    return version;
  }

  @Override
  public TableMetadata refresh() {
    return version;
  }

  @Override
  public void commit(TableMetadata base, TableMetadata metadata) {
    try {
      table.commit(base, metadata);
    } catch (CommitFailedException e) {
      throw new Moved(e);
    }
    version = metadata;
  }
}

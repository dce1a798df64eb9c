package dev.tidemark.commit;

import dev.tidemark.merge.ReplacedRows;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.io.WriteResult;

/**
 * What one task has done to one table since its last report.
 *
 * @param batches oldest first
 * @param seenTokens the fencing tokens at which the task has read the table
 * @param truncated whether a truncate was among its changes
 */
public record TableWrites(
    List<WriteResult> batches, ReplacedRows replaced, Set<String> seenTokens, boolean truncated)
    implements Serializable {
  public static TableWrites of(List<WriteResult> batches, Set<String> seenTokens) {
    return new TableWrites(batches, ReplacedRows.NONE, Set.copyOf(seenTokens), false);
  }

  boolean changesRows() {
    return !batches.isEmpty() || !replaced.positions().isEmpty();
  }

  public Stream<ContentFile<?>> files() {
    return batches.stream()
        .flatMap(
            batch -> Stream.concat(Stream.of(batch.dataFiles()), Stream.of(batch.deleteFiles())));
  }
}

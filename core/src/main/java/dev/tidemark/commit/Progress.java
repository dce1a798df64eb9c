package dev.tidemark.commit;

import dev.tidemark.common.Counts;
import java.io.Serializable;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * What a reader has read of one topic since it last said so.
 *
 * @param offsets by partition, the offset that comes next
 * @param marks by partition, the last record that was read
 * @param bookmark the entries of {@link Ledger.Topic#bookmark} that have changed
 * @param tokens the table's tokens at the times when start offsets were taken from it
 */
public record Progress(
    String topicId,
    Map<Integer, Long> offsets,
    Map<Integer, Ledger.Mark> marks,
    Map<String, String> bookmark,
    boolean flattened,
    boolean enveloped,
    Set<String> tokens,
    Counts counts)
    implements Serializable {
  public Progress then(Progress later) {
    Map<Integer, Long> all = new TreeMap<>(offsets);
    all.putAll(later.offsets);
    Map<Integer, Ledger.Mark> last = new TreeMap<>(marks);
    last.putAll(later.marks);
    Set<String> seen = new HashSet<>(tokens);
    seen.addAll(later.tokens);
    Counts sum = new Counts();
    sum.add(counts);
    sum.add(later.counts);
    Map<String, String> entries = new TreeMap<>(bookmark);
    entries.putAll(later.bookmark);
    return new Progress(
        later.topicId,
        all,
        last,
        entries,
        flattened || later.flattened,
        enveloped || later.enveloped,
        seen,
        sum);
  }
}

package dev.tidemark.job;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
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
 * @param marks the table's marks at the times when start offsets were taken from it
 */
record Progress(
    String topicId,
    Map<Integer, Long> offsets,
    boolean flattened,
    boolean enveloped,
    Set<String> marks,
    Counts counts)
    implements Serializable {
  Progress then(Progress later) {
    Map<Integer, Long> all = new TreeMap<>(offsets);
    all.putAll(later.offsets);
    Set<String> seen = new HashSet<>(marks);
    seen.addAll(later.marks);
    Counts sum = new Counts();
    sum.add(counts);
    sum.add(later.counts);
    return new Progress(
        later.topicId, all, flattened || later.flattened, enveloped || later.enveloped, seen, sum);
  }

  void write(ByteWriter out) {
    out.writeText(topicId);
    out.writeUnsigned(offsets.size());
    offsets.forEach(
        (partition, offset) -> {
          out.writeSigned(partition);
          out.writeSigned(offset);
        });
    out.writeByte(flattened ? 1 : 0);
    out.writeByte(enveloped ? 1 : 0);
    out.writeUnsigned(marks.size());
    marks.forEach(out::writeText);
    for (Counts.Kind kind : Counts.Kind.values()) {
      out.writeSigned(counts.get(kind));
    }
  }

  static Progress read(ByteReader in) {
    String topicId = in.readText();
    Map<Integer, Long> offsets = new TreeMap<>();
    for (int left = in.readCount(); left > 0; left--) {
      offsets.put((int) in.readSigned(), in.readSigned());
    }
    boolean flattened = in.readByte() == 1;
    boolean enveloped = in.readByte() == 1;
    Set<String> marks = new HashSet<>();
    for (int left = in.readCount(); left > 0; left--) {
      marks.add(in.readText());
    }
    Counts counts = new Counts();
    for (Counts.Kind kind : Counts.Kind.values()) {
      counts.add(kind, in.readSigned());
    }
    return new Progress(topicId, offsets, flattened, enveloped, marks, counts);
  }
}

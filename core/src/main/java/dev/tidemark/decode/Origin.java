package dev.tidemark.decode;

import dev.tidemark.common.Hash;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A topic's partition, a file, or a transaction or a snapshot of a database.
 *
 * @param partition -1 for a file, and 0 for a database
 * @param id tells apart those that share a name
 * @param stream what versions know it by
 * @param policyUnknown whether Kafka refused to say if the topic is compacted
 */
public record Origin(
    String name, int partition, String id, int stream, boolean compacted, boolean policyUnknown) {
  /** No topic has a slash in its name or its id. */
  private static final Pattern IN_LOG = Pattern.compile(".*/(\\d+)(/snapshot)?");

  public static Origin partition(
      String topic, String topicId, int partition, boolean compacted, boolean policyUnknown) {
    String id = topicId.isEmpty() ? topic : topicId;
    return new Origin(
        topic, partition, id, (int) Hash.of(id + "/" + partition), compacted, policyUnknown);
  }

  public static Origin file(String name, String sha256, Instant firstApplied) {
    return new Origin(name, -1, sha256, (int) Hash.of(sha256 + "/" + firstApplied), false, false);
  }

  /**
   * The transaction that comes after this position of a database's log, or the snapshot at it.
   * Position 0 stands for the table's description, before any row is read. Stream 0 is what tells a
   * version that was read directly.
   */
  public static Origin log(String feed, String logId, long position, boolean snapshot) {
    return new Origin(
        feed, 0, logId + "/" + position + (snapshot ? "/snapshot" : ""), 0, false, false);
  }

  /** Names a record in its source's own terms, from what a reject keeps of it. */
  public static String place(String name, int partition, String id, long line) {
    if (partition < 0) {
      return name + " line " + line;
    }
    Matcher log = IN_LOG.matcher(id);
    if (!log.matches()) {
      return name + " partition " + partition + " offset " + line;
    }
    if (log.group(1).equals("0")) {
      return "the columns of " + name;
    }
    String of = log.group(2) == null ? "after" : "of the source snapshot at";
    return "%s record %s %s log position %s".formatted(name, line, of, log.group(1));
  }

  public boolean isFile() {
    return partition < 0;
  }
}

package dev.tidemark.mirror;

import static dev.tidemark.mirror.Codec.NUMBER;
import static dev.tidemark.mirror.Codec.NUMBERS;
import static dev.tidemark.mirror.Codec.TEXT;
import static dev.tidemark.mirror.Codec.TEXTS;

import dev.tidemark.mirror.Property.Family;
import java.util.List;
import java.util.Map;

/** What a table's companions store about themselves. Times are in microseconds. */
public final class OfCompanion {
  /** Of the rejects, by a partition, a dot and its topic: the highest offset that was cleared. */
  public static final Family<Long> CLEARED = new Family<>("tidemark.cleared.", Codec.number(-1));

  /** Of the erased rows: the table's UUID. One that is made anew under its name has no marks. */
  public static final Property<String> ERASED_OF = new Property<>("tidemark.erased.of", TEXT);

  /** The UUID of the table whose history it is. */
  public static final Property<String> HISTORY_OF = new Property<>("tidemark.history.of", TEXT);

  public static final Property<Long> HISTORY_FORMAT =
      new Property<>("tidemark.history.format", NUMBER);

  /** The field ids of that table's key. */
  public static final Property<List<Integer>> HISTORY_KEY =
      new Property<>("tidemark.history.key", Codec.list(Integer[].class));

  /** How many of that table's commits have added to the history. */
  public static final Property<Long> HISTORY_COMMITS =
      new Property<>("tidemark.history.commits", NUMBER);

  /**
   * That table's fencing token when the newest versions were last made equal to its rows. It is
   * empty once versions have been lost.
   */
  public static final Property<String> HISTORY_ALIGNED =
      new Property<>("tidemark.history.aligned", TEXT);

  /** When the history was started, if its table had rows by then. */
  public static final Property<Long> HISTORY_STARTED =
      new Property<>("tidemark.history.started", NUMBER);

  /** That table's offsets at that time, by the topic's id and the partition. */
  public static final Property<Map<String, Long>> HISTORY_START_OFFSETS =
      new Property<>("tidemark.history.start-offsets", NUMBERS);

  /** The highest offsets that versions were taken from. They do not go back with a rollback. */
  public static final Property<Map<String, Long>> HISTORY_OFFSETS =
      new Property<>("tidemark.history.offsets", NUMBERS);

  /** The versions of the latest truncates, each in base64. */
  public static final Property<List<String>> HISTORY_TRUNCATES =
      new Property<>("tidemark.history.truncates", TEXTS);

  /** Versions that ended before this time were removed. */
  public static final Property<Long> HISTORY_EXPIRED =
      new Property<>("tidemark.history.expired-before", NUMBER);

  private OfCompanion() {}
}

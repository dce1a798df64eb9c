package dev.tidemark.merge;

import dev.tidemark.common.Pause;
import dev.tidemark.mirror.IndexSettings;
import dev.tidemark.table.SideFile;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A copy of one task's index in a side file, from which its next start goes on. It is a cache:
 * {@link IndexLoader} checks it against the table, and a lost, stale or damaged one only costs
 * time.
 */
public final class SavedIndex {
  /** How the names of all side files that hold keys start. */
  public static final String PREFIX = "tidemark-index-";

  /** How the names of those start that are needed only while tasks load. */
  public static final String TEMPORARY_PREFIX = KeyScan.PREFIX;

  private static final Logger LOG = LoggerFactory.getLogger(SavedIndex.class);

  /** A task works so many times as long as a save took before it saves again. */
  private static final int PAUSE_FACTOR = 50;

  private final KeyShard shard;
  private final LoadedIndex loaded;
  private final IndexSettings settings;
  private long dueMillis;

  public SavedIndex(KeyShard shard, LoadedIndex loaded, IndexSettings settings) {
    this.shard = shard;
    this.loaded = loaded;
    this.settings = settings;
    this.dueMillis = System.currentTimeMillis() + settings.intervalMillis();
  }

  /** {@code last} is whether the task is about to end. */
  public boolean isDue(boolean last) {
    return (last || System.currentTimeMillis() >= dueMillis)
        && settings.isWorthSaving(
            loaded.rows().unsavedRows + loaded.deletedKeys().unsavedRows, loaded.index().size())
        && !loaded.rows().hasCopies()
        && !loaded.deletedKeys().hasCopies();
  }

  /** Every write must have been taken for a commit. A failure is only logged. */
  public void save(Table table, @Nullable Table deleted) {
    long start = System.currentTimeMillis();
    List<RowAddresses> both = List.of(loaded.rows(), loaded.deletedKeys());
    for (RowAddresses addresses : both) {
      if (addresses.ranges.hasMoves()) {
        addresses.renumber();
      }
      addresses.unsavedRows = 0;
    }
    SideFile file = fileOf(table, shard.task());
    try {
      try (CheckedFile.Sink out = new CheckedFile.Sink(file, content(shard, table, deleted))) {
        loaded.index().save(out::add);
        both.forEach(addresses -> addresses.ranges.save(out::add));
      }
      LOG.info(
          "Task {} saved its index of {} keys of {} in {} ms",
          shard.task(),
          loaded.index().size(),
          table.name(),
          System.currentTimeMillis() - start);
      // A job with more tasks has left these.
      for (int task = shard.tasks(); shard.task() == 0 && fileOf(table, task).exists(); task++) {
        fileOf(table, task).delete();
      }
    } catch (RuntimeException e) {
      Pause.stopIfInterrupted();
      LOG.warn(
          "Task {} cannot save its index of {} ({}), so its next start reads more of the table",
          shard.task(),
          table.name(),
          e.getClass().getSimpleName());
      file.delete();
    }
    long end = System.currentTimeMillis();
    dueMillis =
        settings.intervalMillis() == 0
            ? end
            : end + Math.max(settings.intervalMillis(), PAUSE_FACTOR * (end - start));
  }

  /** The index as it was saved, or null if there is none that can be used. */
  static @Nullable LoadedIndex read(KeyShard shard, Table table, @Nullable Table deleted) {
    SideFile file = fileOf(table, shard.task());
    if (!file.exists()) {
      return null;
    }
    LoadedIndex saved = IndexLoader.empty(shard, table, deleted, 0);
    try (CheckedFile.Source in = new CheckedFile.Source(file, content(shard, table, deleted))) {
      saved.index().restore(in::next);
      saved.rows().ranges.restore(in::next);
      saved.deletedKeys().ranges.restore(in::next);
      return saved;
    } catch (RuntimeException e) {
      saved.index().close();
      Pause.stopIfInterrupted();
      LOG.info(
          "Task {} does not use its saved index of {}: {}",
          shard.task(),
          table.name(),
          e instanceof UncheckedIOException ? e.getMessage() : e.getClass().getSimpleName());
      return null;
    }
  }

  private static SideFile fileOf(Table table, int task) {
    return SideFile.of(table, PREFIX + task + ".bin");
  }

  private static String content(KeyShard shard, Table table, @Nullable Table deleted) {
    return "index " + shard.fileTag(table) + (deleted == null ? "" : shard.fileTag(deleted));
  }
}

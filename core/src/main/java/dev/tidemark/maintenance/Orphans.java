package dev.tidemark.maintenance;

import dev.tidemark.common.Pause;
import dev.tidemark.load.StoredLoad;
import dev.tidemark.merge.CompactionRecord;
import dev.tidemark.merge.SavedIndex;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.TableFormat;
import java.io.FileNotFoundException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.apache.iceberg.util.LocationUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes old files of Iceberg's kinds that lie in a table's own folders and that it does not use.
 */
final class Orphans {
  private static final Logger LOG = LoggerFactory.getLogger(Orphans.class);
  private static final Pattern METADATA = Pattern.compile("[^.].*\\.metadata\\.json(\\.gz)?");
  private static final Pattern CONTENT = Pattern.compile("[^.].*\\.(parquet|avro|orc|puffin)");

  private static final Pattern CACHE =
      Pattern.compile(
          "(%s|%s|%s).*"
              .formatted(CompactionRecord.PREFIX, SavedIndex.TEMPORARY_PREFIX, StoredLoad.PREFIX));

  private static final Duration RACE = Duration.ofSeconds(10);

  private Orphans() {}

  /** The rows are right without it, so storage that may not be listed is no failure. */
  static MaintenanceResult remove(Table table, long olderThan) {
    List<FileInfo> files;
    try {
      files = list(table);
    } catch (RuntimeException e) {
      Pause.stopIfInterrupted();
      LOG.warn(
          "No orphans of {} are removed: its files cannot be listed ({})",
          table.name(),
          e.getClass().getSimpleName());
      return MaintenanceResult.NOTHING;
    }
    List<String> orphans =
        among(table, files, olderThan).orElse(List.of()).stream()
            .filter(file -> !StoredLoad.owns(Lake.metadata(table), file))
            .toList();
    return MaintenanceResult.cleanup(0, 0, Deletion.delete(table.io(), orphans));
  }

  static List<FileInfo> list(Table table) {
    String root = LocationUtil.stripTrailingSlash(table.location());
    List<FileInfo> files = new ArrayList<>(list(table.io(), root + "/data/"));
    files.addAll(list(table.io(), root + "/metadata/"));
    return files;
  }

  /** The orphans among the listed files; empty if they cannot be told. */
  static Optional<List<String>> among(Table table, List<FileInfo> files, long olderThan) {
    List<String> old =
        files.stream()
            .filter(file -> file.createdAtMillis() < olderThan)
            .map(FileInfo::location)
            .filter(file -> is(METADATA, file) || is(CONTENT, file) || is(CACHE, file))
            .toList();
    if (old.isEmpty()) {
      return Optional.of(old);
    }
    // After the listing, so that whatever was committed meanwhile is seen.
    table.refresh();
    TableMetadata metadata = Lake.metadata(table);
    List<String> orphans;
    try {
      orphans = new ArrayList<>(TableFiles.unused(table.io(), metadata, old));
    } catch (NotFoundException e) {
      LOG.warn("No orphans of {} are removed: a manifest is gone, as in an expiry", table.name());
      return Optional.empty();
    }
    if (!orphans.isEmpty() && sharesFolder(table, metadata, files, orphans::remove)) {
      LOG.warn("No orphans of {} are removed: its folder holds another table too", table.name());
      return Optional.empty();
    }
    return Optional.of(orphans);
  }

  /**
   * A renamed table keeps its folder, and a new table of the old name moves in beside it.
   *
   * @param spare is given the metadata of tables that never got a row
   */
  private static boolean sharesFolder(
      Table table, TableMetadata metadata, List<FileInfo> files, Consumer<String> spare) {
    Set<String> own = new HashSet<>();
    own.add(TableFiles.name(metadata.metadataFileLocation()));
    metadata.previousFiles().forEach(entry -> own.add(TableFiles.name(entry.file())));
    for (FileInfo file : files) {
      String location = file.location();
      boolean nested = location.matches(".*/data/(.*/)?metadata/[^/]*");
      if (is(METADATA, location) && (nested || !own.contains(TableFiles.name(location)))) {
        try {
          TableMetadata other = TableMetadataParser.read(table.io(), location);
          if (!Objects.equals(metadata.uuid(), other.uuid())) {
            if (!isAbandoned(other, metadata)) {
              return true;
            }
            spare.accept(location);
          }
        } catch (RuntimeException e) {
          if (TableFormat.unreadable(e).isPresent()) {
            return true;
          }
          if (!isTornOrGone(e)) {
            throw e;
          }
        }
      }
    }
    return false;
  }

  /**
   * A creation that is killed before the catalog hears of it, or that loses a race, leaves such a
   * table. One that is younger than {@code own} may be writing its first rows.
   */
  private static boolean isAbandoned(TableMetadata other, TableMetadata own) {
    long ownSince =
        own.previousFiles().isEmpty()
            ? own.lastUpdatedMillis()
            : own.previousFiles().get(0).timestampMillis();
    return other.snapshots().isEmpty() && other.lastUpdatedMillis() < ownSince + RACE.toMillis();
  }

  /** A killed writer leaves half a file. Any other failure might hide a neighbour. */
  private static boolean isTornOrGone(RuntimeException e) {
    Throwable cause = e.getCause();
    return e instanceof NotFoundException
        || (cause != null && cause.getClass().getName().contains(".jackson."));
  }

  private static boolean is(Pattern kind, String location) {
    return kind.matcher(TableFiles.name(location)).matches();
  }

  static List<FileInfo> list(FileIO storage, String folder) {
    List<FileInfo> files = new ArrayList<>();
    if (folder.startsWith("file:") || folder.startsWith("/")) {
      // What a link leads to may not be the table's alone.
      if (!Files.isSymbolicLink(LocalFileIo.path(folder))) {
        // Hadoop's listing starts a process for each local file.
        new LocalFileIo().listPrefix(folder).forEach(files::add);
      }
    } else if (storage instanceof SupportsPrefixOperations io) {
      try {
        io.listPrefix(folder).forEach(files::add);
      } catch (UncheckedIOException e) {
        if (!(e.getCause() instanceof FileNotFoundException)) {
          throw e;
        }
      }
    }
    return files;
  }
}

package dev.tidemark.merge;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.common.Pause;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Says which rows a compacted file holds: those of its sources that were not dropped, in order.
 * With it a task follows its rows without reading their keys. It is a cache, which the sweep of
 * orphans removes.
 */
public final class CompactionRecord {
  /** How the names of these files start. */
  public static final String PREFIX = "tidemark-compaction-";

  private static final Logger LOG = LoggerFactory.getLogger(CompactionRecord.class);

  /** A data file whose rows were copied, but for those at the dropped positions. */
  public record Copied(String path, long bytes, long rows, RoaringBitmap dropped) {}

  private CompactionRecord() {}

  /** Does nothing for a small file, or if the record cannot be written. */
  public static void write(Table table, DataFile target, List<Copied> sources) {
    if (!Mirror.of(table).index().isWorthRecording(target.recordCount())) {
      return;
    }
    ByteWriter out = new ByteWriter();
    for (Copied source : sources) {
      out.writeText(source.path());
      out.writeUnsigned(source.bytes());
      out.writeUnsigned(source.rows());
      CheckedFile.write(out, source.dropped());
    }
    String path = SnapshotFiles.path(target);
    try (CheckedFile.Sink file =
        new CheckedFile.Sink(fileOf(table, path), content(path, target.fileSizeInBytes()))) {
      file.add(out.view());
    } catch (RuntimeException e) {
      Pause.stopIfInterrupted();
      LOG.warn("Cannot record a compaction of {}: {}", table.name(), e.getClass().getSimpleName());
    }
  }

  /** The sources of a data file; empty if they are not known. */
  static List<Copied> read(Table table, String path, long bytes, long rows) {
    if (!Mirror.of(table).index().isWorthRecording(rows)) {
      return List.of();
    }
    try (CheckedFile.Source file =
        new CheckedFile.Source(fileOf(table, path), content(path, bytes))) {
      List<Copied> sources = new ArrayList<>();
      for (ByteReader in = file.next(); in.hasMore(); ) {
        sources.add(
            new Copied(
                in.readText(), in.readUnsigned(), in.readUnsigned(), CheckedFile.readBitmap(in)));
      }
      return sources;
    } catch (RuntimeException e) {
      Pause.stopIfInterrupted();
      return List.of();
    }
  }

  private static SideFile fileOf(Table table, String path) {
    return SideFile.besideMetadata(table, PREFIX + Long.toHexString(Hash.of(path)) + ".bin");
  }

  private static String content(String path, long bytes) {
    return "sources of " + path + " " + bytes;
  }
}

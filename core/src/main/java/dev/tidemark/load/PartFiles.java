package dev.tidemark.load;

import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.commit.Manifests;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Counts;
import dev.tidemark.table.SideFile;
import dev.tidemark.table.scan.SnapshotFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** Writes the files of one {@link Load.Part}, and reads its data files back. */
public final class PartFiles implements AutoCloseable {
  private final Table table;
  private final String name;
  private final @Nullable LoadedFiles rows;
  private @Nullable Spool spool;

  /** {@code version} is that of the rows in data files; null if all go to the spool. */
  public PartFiles(Table table, String load, @Nullable Version version) {
    this.table = table;
    this.name = StoredLoad.newName(load);
    this.rows = version == null ? null : new LoadedFiles(table, name, version.toBytes());
  }

  /** For a whole row in the table's columns. Returns false if it has to go to the spool. */
  public boolean addRow(ByteReader row) {
    return rows != null && rows.add(row);
  }

  public void add(Change change, long position) {
    spool = spool == null ? new Spool(table, name) : spool;
    spool.add(change, position);
  }

  public Load.Part finish(long until, boolean sealed, String run, Counts counts) {
    String spooled = spool == null ? null : spool.finish();
    List<DataFile> data = rows == null ? List.of() : rows.finish();
    List<String> files = new ArrayList<>(Stream.ofNullable(spooled).toList());
    String manifest = null;
    if (!data.isEmpty()) {
      String location = SideFile.besideMetadata(table, name + ".avro").location();
      manifest = Manifests.write(table, location, data);
      files.add(location);
      data.forEach(file -> files.add(SnapshotFiles.path(file)));
    }
    return new Load.Part(spooled, manifest, files, until, sealed, run, counts.byLabel());
  }

  /** Deletes what was not finished. */
  @Override
  public void close() {
    Utils.closeQuietly(spool, "a spool");
    Utils.closeQuietly(rows, "the files of a load");
  }

  /** Those of all of a load's chunks. */
  public static List<DataFile> dataFiles(Table table, Load load) {
    return load.chunks().stream()
        .flatMap(part -> Stream.ofNullable(part.manifest()))
        .flatMap(manifest -> Manifests.read(table, Manifests.decode(manifest)).stream())
        .toList();
  }
}

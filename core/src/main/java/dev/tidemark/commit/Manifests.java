package dev.tidemark.commit;

import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.scan.Closing;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.apache.commons.lang3.function.Failable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.Table;

/** Manifests that list data files which wait for their commit. */
public final class Manifests {
  private Manifests() {}

  /** Returns what it takes to read it again: the manifest's entry, encoded and in base64. */
  public static String write(Table table, String location, List<DataFile> files) {
    ManifestWriter<DataFile> manifest =
        ManifestFiles.write(2, table.spec(), table.io().newOutputFile(location), 0L);
    try {
      try (manifest) {
        files.forEach(manifest::add);
      }
      return Base64.getEncoder().encodeToString(ManifestFiles.encode(manifest.toManifestFile()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static ManifestFile decode(String written) {
    return Failable.get(
        () -> IcebergVersion.decodeDataManifest(Base64.getDecoder().decode(written)));
  }

  public static List<DataFile> read(Table table, ManifestFile manifest) {
    List<DataFile> files = new ArrayList<>();
    Closing.forEach(ManifestFiles.read(manifest, table.io(), table.specs()), files::add);
    return files;
  }
}

package dev.tidemark.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorTable;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.LocationProvider;

/** How Tidemark's writers see a table, so that any row and any partition value can be written. */
public final class FileSettings {
  /** File systems allow 255 bytes for a name, and S3 1,024 for the whole key. */
  private static final int LONGEST_FOLDER = 200;

  private static final int LONGEST_PARTITION_PATH = 500;

  /** Where the table's own location provider, if it has one, is kept from {@link ShortPaths}. */
  private static final String OWN_PROVIDER = "tidemark.location-provider";

  private static final String FILE_TAG = "tidemark.file-tag";

  private FileSettings() {}

  /**
   * A view of the table, for writing files only.
   *
   * @param keepsDeletes false if the delete files are thrown away, and so are not worth compressing
   */
  public static Table forWriting(Table table, boolean keepsDeletes) {
    return forWriting(table, keepsDeletes, ".");
  }

  /** As above. {@code tag} takes the place of the dot before each file's extension. */
  public static Table forWriting(Table table, boolean keepsDeletes, String tag) {
    Mirror stored = Mirror.of(Lake.metadata(table));
    long rowGroupBytes =
        Math.min(Runtime.getRuntime().maxMemory() / 16, stored.get(Chosen.ROW_GROUP_BYTES));
    Map<String, String> properties = stored.spelled();
    properties.put(TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, Long.toString(rowGroupBytes));
    // By default Parquet first looks at the size of a page after 100 rows, however large they are.
    properties.put(TableProperties.PARQUET_ROW_GROUP_CHECK_MIN_RECORD_COUNT, "1");
    properties.put(TableProperties.PARQUET_ROW_GROUP_CHECK_MAX_RECORD_COUNT, "100");
    if (!keepsDeletes) {
      properties.put(TableProperties.DELETE_PARQUET_COMPRESSION, "uncompressed");
      properties.put(TableProperties.DELETE_PARQUET_DICT_SIZE_BYTES, "1024");
      properties.put(
          TableProperties.DELETE_PARQUET_ROW_GROUP_SIZE_BYTES, Integer.toString(1 << 20));
    }
    properties.put(FILE_TAG, tag);
    String own =
        properties.put(TableProperties.WRITE_LOCATION_PROVIDER_IMPL, ShortPaths.class.getName());
    properties.put(OWN_PROVIDER, Objects.requireNonNullElse(own, ""));
    return new MirrorTable(Lake.operations(table), table.name()) {
      private static final long serialVersionUID = 1L;

      @Override
      public Map<String, String> properties() {
        return properties;
      }

      @Override
      public LocationProvider locationProvider() {
        return new ShortPaths(location(), properties);
      }
    };
  }

  /** Readers take a file's partition from the manifest, so its folder can be left out. */
  public static final class ShortPaths implements LocationProvider {
    private static final long serialVersionUID = 1L;

    private final LocationProvider usual;
    private final String tag;

    /** Iceberg calls this by reflection. */
    public ShortPaths(String location, Map<String, String> view) {
      Map<String, String> properties = new HashMap<>(view);
      String own = view.getOrDefault(OWN_PROVIDER, "");
      properties.compute(
          TableProperties.WRITE_LOCATION_PROVIDER_IMPL, (key, ours) -> own.isEmpty() ? null : own);
      usual = LocationProviders.locationsFor(location, properties);
      tag = view.getOrDefault(FILE_TAG, ".");
    }

    private String tagged(String filename) {
      return StringUtils.substringBeforeLast(filename, ".")
          + tag
          + StringUtils.substringAfterLast(filename, ".");
    }

    @Override
    public String newDataLocation(String filename) {
      return usual.newDataLocation(tagged(filename));
    }

    @Override
    public String newDataLocation(PartitionSpec spec, StructLike partition, String filename) {
      String path = spec.partitionToPath(partition);
      boolean fits =
          path.getBytes(UTF_8).length <= LONGEST_PARTITION_PATH
              && Stream.of(path.split("/"))
                  .allMatch(folder -> folder.getBytes(UTF_8).length <= LONGEST_FOLDER);
      return fits
          ? usual.newDataLocation(spec, partition, tagged(filename))
          : newDataLocation(filename);
    }
  }
}

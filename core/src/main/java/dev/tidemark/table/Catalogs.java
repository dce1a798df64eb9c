package dev.tidemark.table;

import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Driver;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.hadoop.HadoopCatalog;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.ResolvingFileIO;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** Turns {@code --home} and the {@code catalog} settings into an Iceberg catalog. */
final class Catalogs {
  static final String DEFAULT_NAME = "lakehouse";
  static final String SIDE_FILES = "side-files";
  static final String S3_FILE_IO = "org.apache.iceberg.aws.s3.S3FileIO";

  private static final String CREATE_TABLES = "jdbc.init-catalog-tables";

  /** The schemes of the file systems that rename by copying. */
  private static final Set<String> OBJECT_STORES =
      Set.of("s3", "s3a", "s3n", "gs", "wasb", "wasbs", "oss", "cos", "cosn", "obs", "swift");

  private Catalogs() {}

  static boolean isEmbedded(Map<String, String> settings) {
    return Stream.of("type", "catalog-impl", "uri").noneMatch(settings::containsKey);
  }

  static Path database(Path home) {
    return home.resolve("catalog.db");
  }

  static boolean isLocalPath(String location) {
    return location.startsWith("file:") || location.startsWith("/");
  }

  /** The warehouse, if it is a folder on this machine. */
  static @Nullable Path localWarehouse(Path home, Map<String, String> settings) {
    String warehouse = Secrets.resolve("warehouse", settings.getOrDefault("warehouse", ""));
    if (warehouse.isEmpty()) {
      return isEmbedded(settings) ? home.resolve("warehouse") : null;
    }
    return isLocalPath(warehouse) && !"rest".equals(settings.get("type"))
        ? LocalFileIo.path(warehouse).normalize()
        : null;
  }

  /** The catalog's file, if it is a SQLite database. */
  static @Nullable Path sqliteFile(Path home, Map<String, String> settings) {
    String uri = Secrets.resolve("uri", settings.getOrDefault("uri", ""));
    if (isEmbedded(settings)) {
      return database(home);
    }
    return uri.startsWith("jdbc:sqlite:")
        ? LocalFileIo.path(uri.replaceAll("^jdbc:sqlite:|\\?.*", "")).toAbsolutePath().normalize()
        : null;
  }

  static Catalog open(Path home, Map<String, String> settings) {
    Map<String, String> properties = Secrets.resolve(settings);
    if (isEmbedded(settings)) {
      properties.putIfAbsent("warehouse", "file://" + home.resolve("warehouse"));
      properties.put("uri", "jdbc:sqlite:" + database(home).toUri());
    }
    String uri = properties.getOrDefault("uri", "");
    if (!properties.containsKey("catalog-impl")) {
      properties.putIfAbsent(
          "type", uri.startsWith("jdbc:") ? "jdbc" : uri.startsWith("thrift:") ? "hive" : "rest");
    }
    String type = properties.getOrDefault("type", "");
    String warehouse = properties.getOrDefault("warehouse", "");
    checkRenames(properties);
    boolean choosesIo = Set.of("jdbc", "hive", "nessie").contains(type);
    if (choosesIo && isLocalPath(warehouse)) {
      properties.putIfAbsent("io-impl", LocalFileIo.class.getName());
    } else if (choosesIo && warehouse.startsWith("s3")) {
      properties.putIfAbsent("io-impl", S3_FILE_IO);
    } else if (choosesIo && warehouse.matches("(gs|abfss?)://.*")) {
      properties.putIfAbsent("io-impl", ResolvingFileIO.class.getName());
    }
    // Later Icebergs never close their HTTP client, and its reaper would keep a job's classes
    // loaded.
    properties.putIfAbsent("http-client.apache.use-idle-connection-reaper-enabled", "false");
    FormatCheckingFileIo.install(type, properties);
    if (uri.startsWith("jdbc:")) {
      loadDrivers();
    }
    if (uri.startsWith("jdbc:sqlite:")) {
      properties.putIfAbsent("jdbc.busy_timeout", "30000");
      // Looking for its own tables leaves the catalog holding a read lock, which blocks every other
      // client's commit. So it looks only on a connection that is closed at once.
      if (!isEmbedded(settings)) {
        close(build(properties));
      } else if (!Files.exists(database(home))) {
        createDatabase(home, properties);
      }
      properties.put(CREATE_TABLES, "false");
    }
    return build(properties);
  }

  /** A Hadoop catalog commits by a rename that has to fail if another commit has come first. */
  private static void checkRenames(Map<String, String> properties) {
    boolean hadoop =
        "hadoop".equalsIgnoreCase(properties.get("type"))
            || HadoopCatalog.class.getName().equals(properties.get("catalog-impl"));
    if (!hadoop || properties.containsKey(CatalogProperties.LOCK_IMPL)) {
      return;
    }
    String warehouse = properties.getOrDefault("warehouse", "");
    String store =
        warehouse.contains(":/") ? warehouse : hadoop(properties).get("fs.defaultFS", "");
    if (OBJECT_STORES.contains(StringUtils.substringBefore(store, ':').toLowerCase(Locale.ROOT))) {
      throw TidemarkException.refused(
          "A Hadoop catalog on an object store can lose a commit when two come at once, as the"
              + " job's and a compaction's do. Use a catalog of type: rest, jdbc or glue with this"
              + " warehouse, and register any existing tables in it. See docs/guides/catalogs.md.");
    }
  }

  /** Builds the database aside, so that neither a crash nor a second process sees half of it. */
  private static synchronized void createDatabase(Path home, Map<String, String> properties) {
    try {
      Path draft = Files.createDirectories(home).resolve("catalog-" + UUID.randomUUID() + ".tmp");
      try {
        Map<String, String> aside = new HashMap<>(properties);
        aside.put("uri", "jdbc:sqlite:" + draft.toUri());
        close(build(aside));
        if (!Files.exists(database(home))) {
          Files.move(draft, database(home));
        }
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot create " + database(home), e);
    }
  }

  private static Catalog build(Map<String, String> properties) {
    return CatalogUtil.buildIcebergCatalog(
        properties.getOrDefault("name", DEFAULT_NAME), properties, hadoop(properties));
  }

  private static Configuration hadoop(Map<String, String> properties) {
    Configuration hadoop = new Configuration();
    PropertyUtil.propertiesWithPrefix(properties, "hadoop.").forEach(hadoop::set);
    return hadoop;
  }

  /** Reaches a folder that is no table's, with the catalog's settings for storage. */
  static FileIO fileIo(String folder, Map<String, String> settings) {
    Map<String, String> properties = Secrets.resolve(settings);
    return isLocalPath(folder) || !folder.contains(":")
        ? new LocalFileIo()
        : CatalogUtil.loadFileIO(ResolvingFileIO.class.getName(), properties, hadoop(properties));
  }

  /** Refuses the catalog if a missing jar has caused this failure. */
  static void explain(Throwable failure) {
    for (Throwable cause : ExceptionUtils.getThrowableList(failure)) {
      refuseIfLacking(cause);
      Stream.of(cause.getSuppressed()).forEach(Catalogs::refuseIfLacking);
    }
  }

  private static void refuseIfLacking(Throwable failure) {
    String message = String.valueOf(failure.getMessage());
    boolean ofClass =
        failure instanceof ClassNotFoundException || failure instanceof NoClassDefFoundError;
    if (ofClass || message.startsWith("No suitable driver")) {
      throw TidemarkException.refused(
          "The catalog needs "
              + (ofClass ? "the class " + message.replace('/', '.') : "a JDBC driver for its uri")
              + ", which Tidemark does not include. Put the jars that have it into a"
              + " folder, and name that in TIDEMARK_JARS. For a cluster, see \"Extra"
              + " jars\" in docs/guides/catalogs.md.");
    }
  }

  /** On a cluster, DriverManager does not discover drivers that only the job's class loader has. */
  private static void loadDrivers() {
    ServiceLoader.load(Driver.class, Catalogs.class.getClassLoader()).forEach(driver -> {});
  }

  static void close(Catalog catalog) {
    if (catalog instanceof Closeable closeable) {
      try {
        closeable.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}

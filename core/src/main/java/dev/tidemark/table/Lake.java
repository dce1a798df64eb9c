package dev.tidemark.table;

import dev.tidemark.common.Nearest;
import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.MirrorTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.DecimalFormatSymbols;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.hadoop.HadoopCatalog;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;

/** The catalog and its warehouse. It connects on first use, in whichever process that happens. */
public final class Lake implements TableOpener {
  private static final long serialVersionUID = 1L;

  private final String home;
  private final LinkedHashMap<String, String> settings;
  private transient @Nullable Catalog catalog;
  private transient @Nullable FileIO sideFiles;

  /**
   * That of the table that was loaded last. Most catalogs have one for all. Glue, and those that
   * hand out credentials, have one for each handle.
   */
  private transient volatile @Nullable FileIO lastIo;

  public Lake(Path home, Map<String, String> settings) {
    this.home = home.toAbsolutePath().normalize().toString();
    this.settings = new LinkedHashMap<>(settings);
    useAsciiDigits();
  }

  /**
   * Iceberg formats a decimal's type and the names of files by the default locale. With Arabic or
   * Thai digits, it could not read its own metadata again.
   */
  private static void useAsciiDigits() {
    if (DecimalFormatSymbols.getInstance().getZeroDigit() != '0') {
      Locale.setDefault(Locale.Category.FORMAT, Locale.ROOT);
    }
  }

  public Path home() {
    return Path.of(home);
  }

  public String catalogName() {
    return settings.getOrDefault("name", Catalogs.DEFAULT_NAME);
  }

  /** Whether other machines of a cluster could not reach the catalog or the files. */
  public boolean isLocal() {
    return Catalogs.isEmbedded(settings)
        || settings.getOrDefault("uri", "").startsWith("jdbc:sqlite:")
        || Catalogs.isLocalPath(settings.getOrDefault("warehouse", ""));
  }

  @Override
  public @Nullable Table find(String name) {
    try {
      Table table =
          isMissing() ? null : adapted(name, catalog().loadTable(TableIdentifier.parse(name)));
      if (table != null && catalog() instanceof HadoopCatalog) {
        Homes.checkFolder(name, Lake.metadata(table));
      }
      return table;
    } catch (NoSuchTableException | NoSuchNamespaceException e) {
      return null;
    } catch (RuntimeException e) {
      TableFormat.explain(name, e);
      throw e;
    } catch (NoClassDefFoundError e) {
      Catalogs.explain(e);
      throw e;
    }
  }

  @SuppressWarnings("ReferenceEquality")
  private Table adapted(String name, Table loaded) {
    if (!(loaded instanceof BaseTable table)) {
      return loaded;
    }
    TableFormat.require(metadata(table).formatVersion(), name + " has");
    FileIO io = table.io();
    boolean vended = io != lastIo;
    lastIo = io;
    Supplier<FileIO> target =
        vended
            ? new VendedCredentials(table, () -> catalog().loadTable(TableIdentifier.parse(name)))
            : () -> io;
    return new MirrorTable(
        new CatalogOperations(
            name,
            table.operations(),
            new TableFileIo(this, CatalogService.of(settings, table.location()), target)),
        table.name());
  }

  public CatalogService service() {
    return CatalogService.of(settings);
  }

  /** Whether Iceberg is set to pass over every deletion of a file. */
  public boolean mayNotDelete() {
    return "false".equalsIgnoreCase(settings.get("s3.delete-enabled"));
  }

  /** Whether side files go to the home folder, which the other machines of a cluster lack. */
  public boolean hasSideFilesAtHome() {
    return service() == CatalogService.S3_TABLES && !settings.containsKey(Catalogs.SIDE_FILES);
  }

  /** Null if the table's side files lie beside its metadata. */
  synchronized @Nullable SideFile sideFileApart(Table table, String name) {
    if (!settings.containsKey(Catalogs.SIDE_FILES)
        && CatalogService.of(table) != CatalogService.S3_TABLES) {
      return null;
    }
    String folder =
        Secrets.resolve(
            Catalogs.SIDE_FILES,
            settings.getOrDefault(
                Catalogs.SIDE_FILES, home().resolve(Catalogs.SIDE_FILES).toString()));
    if (sideFiles == null) {
      sideFiles = Catalogs.fileIo(folder, settings);
    }
    return new SideFile(
        sideFiles,
        String.join("/", StringUtils.stripEnd(folder, "/"), metadata(table).uuid(), name));
  }

  /** Whether something is left of a table of this name, which no longer exists. */
  public boolean wasDropped(String name) {
    Path warehouse = Catalogs.localWarehouse(home(), settings);
    return find(name) == null
        && (find(Companions.deleted(name)) != null
            || (warehouse != null
                && Files.isDirectory(
                    warehouse.resolve(name.replace('.', '/')).resolve("metadata"))));
  }

  /** Null unless the catalog is a SQLite file that exists. */
  public @Nullable Homes homes() {
    Path database = Catalogs.sqliteFile(home(), settings);
    return database == null || !Files.exists(database)
        ? null
        : new Homes(database, Catalogs.localWarehouse(home(), settings));
  }

  public Table load(String name) {
    Table table = find(name);
    if (table == null) {
      List<String> others = tableNames();
      throw TidemarkException.refused(
          "There is no table "
              + name
              + " in "
              + this
              + "."
              + (others.isEmpty()
                  ? " Create it with run or apply, or check --home and --config."
                  : Nearest.hint(name, others)));
    }
    return table;
  }

  public static TableOperations operations(Table table) {
    return ((HasTableOperations) table).operations();
  }

  public static TableMetadata metadata(Table table) {
    return operations(table).current();
  }

  /** A loaded table's name without its catalog's, as {@code --table} takes it. */
  public static String nameOf(Table table) {
    return table.name().substring(table.name().indexOf('.') + 1);
  }

  /** The tables, without their companions. */
  public List<String> tableNames() {
    return allNames().stream()
        .filter(name -> !Companions.isCompanion(name))
        .filter(name -> !name.endsWith(HistoryTable.name("")) || !HistoryTable.isOne(find(name)))
        .toList();
  }

  /** The tables that have companions, also those of which only the rejects exist so far. */
  public List<String> mirroredNames() {
    return allNames().stream()
        .flatMap(
            name ->
                Companions.of("").stream()
                    .filter(name::endsWith)
                    .map(suffix -> name.substring(0, name.length() - suffix.length())))
        .distinct()
        .sorted()
        .toList();
  }

  private List<String> allNames() {
    if (isMissing() || !(catalog() instanceof SupportsNamespaces namespaces)) {
      return List.of();
    }
    return namespaces.listNamespaces().stream()
        .flatMap(namespace -> withChildren(namespaces, namespace))
        .distinct()
        .flatMap(namespace -> catalog().listTables(namespace).stream())
        .map(TableIdentifier::toString)
        .distinct()
        .sorted()
        .toList();
  }

  private static Stream<Namespace> withChildren(SupportsNamespaces catalog, Namespace parent) {
    return Stream.concat(
        Stream.of(parent),
        catalog.listNamespaces(parent).stream()
            .filter(child -> child.length() > parent.length())
            .flatMap(child -> withChildren(catalog, child)));
  }

  /** Creates namespace and table, or returns the table that another task created first. */
  public Table create(
      String name, Schema schema, PartitionSpec spec, Map<String, String> properties) {
    TableIdentifier id = TableIdentifier.parse(name);
    try {
      if (catalog() instanceof SupportsNamespaces namespaces
          && !namespaces.namespaceExists(id.namespace())) {
        namespaces.createNamespace(id.namespace());
      }
    } catch (RuntimeException e) {
      // Catalogs report a lost race in many ways.
      if (!((SupportsNamespaces) catalog()).namespaceExists(id.namespace())) {
        throw e;
      }
    }
    try {
      boolean hidesKey = service() == CatalogService.UNITY;
      Map<String, String> all =
          hidesKey ? KeyProperty.of(schema).setAll(properties).values() : properties;
      catalog().createTable(id, hidesKey ? KeyProperty.withoutKey(schema) : schema, spec, all);
    } catch (RuntimeException e) {
      if (find(name) == null) {
        throw e;
      }
    }
    return load(name);
  }

  /** Refuses early, with the path, what would otherwise fail deep inside a running job. */
  public void checkWritable() {
    if (Catalogs.isEmbedded(settings)) {
      checkWritable(home());
    }
    Path warehouse = Catalogs.localWarehouse(home(), settings);
    if (warehouse != null) {
      checkWritable(warehouse);
    }
    catalog();
    Homes homes = homes();
    if (homes != null) {
      homes.claim();
    }
  }

  public static void checkWritable(Path folder) {
    try {
      Files.delete(Files.createTempFile(Files.createDirectories(folder), "probe", ".tmp"));
    } catch (IOException e) {
      throw TidemarkException.refused(
          "Cannot write to "
              + folder
              + ". Make it a writable folder, or choose another with --home or the catalog's"
              + " warehouse setting.");
    }
  }

  private boolean isMissing() {
    return Catalogs.isEmbedded(settings) && !Files.exists(Catalogs.database(home()));
  }

  public synchronized Catalog catalog() {
    if (catalog == null) {
      useAsciiDigits();
      Unloading.opening();
      try {
        catalog = openChecked();
      } catch (TidemarkException e) {
        throw e;
      } catch (RuntimeException | LinkageError e) {
        Catalogs.explain(e);
        // The cause is dropped because JDBC errors quote the URI, password included.
        throw new CatalogUnavailableException(
            Secrets.hide(
                "Cannot open "
                    + this
                    + ": "
                    + e.getMessage()
                    + ". Check the catalog settings, and that the catalog is up."));
      } finally {
        if (catalog == null) {
          Unloading.closed();
        }
      }
    }
    return catalog;
  }

  private Catalog openChecked() {
    Catalog opened = Catalogs.open(home(), settings);
    try {
      Homes homes = homes();
      if (homes != null) {
        homes.check();
      }
      return opened;
    } catch (RuntimeException e) {
      Catalogs.close(opened);
      throw e;
    }
  }

  @Override
  public synchronized void close() {
    if (sideFiles != null) {
      sideFiles.close();
      sideFiles = null;
    }
    if (catalog != null) {
      try {
        Catalogs.close(catalog);
      } finally {
        catalog = null;
        lastIo = null;
        Unloading.closed();
      }
    }
  }

  @Override
  public String toString() {
    return Catalogs.isEmbedded(settings) ? home : "the catalog " + catalogName();
  }

  /** May pass, so a running job tries again. */
  public static final class CatalogUnavailableException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    CatalogUnavailableException(String message) {
      super(message);
    }
  }
}

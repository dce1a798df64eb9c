package dev.tidemark.table;

import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;

/** The service behind a catalog, if it has rules of its own. docs/guides/catalogs.md lists them. */
public enum CatalogService {
  NONE("this catalog"),
  HIVE("Hive"),
  GLUE("Glue"),
  S3_TABLES("S3 Tables"),
  UNITY("Unity Catalog");

  private static final String SETTING = "service";
  private static final int LONGEST_NAME = 255 - HistoryTable.name("").length();
  private static final Set<String> LOCATIONS =
      Set.of(
          "location",
          TableProperties.WRITE_DATA_LOCATION,
          TableProperties.WRITE_METADATA_LOCATION,
          TableProperties.WRITE_LOCATION_PROVIDER_IMPL);

  private final String label;

  CatalogService(String label) {
    this.label = label;
  }

  /** The one that the catalog's settings name, or else the one that they point to. */
  public static CatalogService of(Map<String, String> settings) {
    String named = settings.get(SETTING);
    if (named != null) {
      return Stream.of(values())
          .filter(each -> each.name().replace('_', '-').equalsIgnoreCase(named))
          .findFirst()
          .orElseThrow(
              () ->
                  TidemarkException.refused(
                      "The catalog's service is '"
                          + named
                          + "'. Set it to hive, glue, s3-tables, unity or none."));
    }
    String warehouse = Secrets.resolve("warehouse", settings.getOrDefault("warehouse", ""));
    if (warehouse.matches("arn:[^:]*:s3tables:.*|(.*:)?s3tablescatalog/.*")) {
      return S3_TABLES;
    }
    String uri = Secrets.resolve("uri", settings.getOrDefault("uri", ""));
    if (uri.contains("/unity-catalog/iceberg")) {
      return UNITY;
    }
    if (uri.startsWith("thrift:")) {
      return HIVE;
    }
    boolean glue =
        "glue".equalsIgnoreCase(settings.get("type"))
            || settings.getOrDefault("catalog-impl", "").endsWith(".GlueCatalog");
    return glue && !Boolean.parseBoolean(settings.get("glue.skip-name-validation")) ? GLUE : NONE;
  }

  /** As above, but a table's location may tell what the settings do not, as behind a proxy. */
  static CatalogService of(Map<String, String> settings, String location) {
    return !settings.containsKey(SETTING) && location.matches("s3://[^/]*--table-s3(/.*)?")
        ? S3_TABLES
        : of(settings);
  }

  public static CatalogService of(Table table) {
    return table.io() instanceof TableFileIo io ? io.service() : NONE;
  }

  /**
   * Whether it chooses where files go, and removes the unused ones itself. Such a service takes no
   * tags.
   */
  public boolean ownsFiles() {
    return this == S3_TABLES || this == UNITY;
  }

  /** The nearest name that it allows. */
  public String fit(String name) {
    return this == NONE
        ? name
        : Stream.of(name.toLowerCase(Locale.ROOT).split("\\.", -1))
            .map(part -> part.replaceAll("[^a-z0-9_]", "_"))
            .map(part -> this == S3_TABLES ? StringUtils.strip(part, "_") : part)
            .collect(Collectors.joining("."));
  }

  /** The least table format that it can mirror into. */
  public int leastFormat() {
    return this == UNITY ? TableFormat.VECTORS : 2;
  }

  /** Refuses a name that it would. */
  public void checkName(TableSpec spec) {
    List<String> parts = List.of(spec.name().split("\\.", -1));
    // Hive takes capital letters, and folds them itself.
    if (!fit(spec.name())
        .equals(this == HIVE ? spec.name().toLowerCase(Locale.ROOT) : spec.name())) {
      throw refusal(
          "takes only small letters, digits and inner underscores in a name, and so not "
              + spec.name()
              + ". Choose "
              + spec.anotherTable()
              + ", such as "
              + fit(spec.name())
              + ".");
    }
    if (this != NONE
        && (parts.size() != 2 || parts.get(1).isEmpty() || parts.get(1).length() > LONGEST_NAME)) {
      throw refusal(
          "takes one namespace and a name of 1 to "
              + LONGEST_NAME
              + " characters, and so not "
              + spec.name()
              + ". Choose "
              + spec.anotherTable()
              + ".");
    }
    if (this == S3_TABLES && spec.name().startsWith("aws")) {
      throw refusal(
          "reserves the namespaces that start with aws. Choose " + spec.anotherTable() + ".");
    }
  }

  /** Refuses the options that it would, or that would harm its own maintenance. */
  public void checkOptions(TableSpec spec) {
    TableFormat.wanted(spec.properties());
    TableFormat.require(leastFormat(), "To delete rows, " + label + " needs");
    for (String property : spec.properties().keySet()) {
      if ((ownsFiles() && LOCATIONS.contains(property))
          || (this == UNITY && property.matches("write\\.(delete\\.)?format\\.default"))) {
        throw refusal("sets " + property + " itself. Remove it from table-properties.");
      }
      if (this == S3_TABLES && property.startsWith("history.expire.")) {
        throw refusal(
            "stops expiring a table's snapshots once it has "
                + property
                + ". Remove it from table-properties.");
      }
    }
    if (this == UNITY && spec.deletes() == Deletes.EQUALITY) {
      throw refusal(
          "takes one snapshot in a commit, and --deletes equality can need several. Leave that"
              + " option out.");
    }
    if (this == UNITY
        && spec.partitionBy().stream()
            .anyMatch(term -> !Partitioning.columnOf(term).equals(term.strip()))) {
      throw refusal(
          "partitions only by plain columns. Give --partition-by a column's name, or leave it"
              + " out.");
    }
  }

  /** {@code rest} completes a sentence about the service. */
  public TidemarkException refusal(String rest) {
    return TidemarkException.refused(label + " " + rest);
  }
}

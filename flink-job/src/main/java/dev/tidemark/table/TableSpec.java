package dev.tidemark.table;

import dev.tidemark.row.ColumnType;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * What the user asked of one table. The collections must be serializable.
 *
 * @param key empty if not given
 * @param keyIsUnique the user states that the key is unique although it lacks a Kafka key field
 */
public record TableSpec(
    String name,
    List<String> key,
    boolean keyIsUnique,
    Map<String, ColumnType> columnTypes,
    List<String> partitionBy,
    Map<String, String> properties)
    implements Serializable {
  public static final String DEFAULT_KEY = "InvoiceNo";
  public static final String DEFAULT_NAME = "silver.online_retail";

  public static TableSpec named(String name) {
    return new TableSpec(name, List.of(), false, Map.of(), List.of(), Map.of());
  }

  public static String nameFor(String topic) {
    return "silver." + topic.substring(topic.lastIndexOf('.') + 1);
  }

  public TableSpec withName(String other) {
    return new TableSpec(other, key, keyIsUnique, columnTypes, partitionBy, properties);
  }

  public TableSpec withKey(List<String> other) {
    return new TableSpec(
        name, List.copyOf(other), keyIsUnique, columnTypes, partitionBy, properties);
  }
}

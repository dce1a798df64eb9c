package dev.tidemark.table;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import java.io.Serializable;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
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
    Map<String, String> properties,
    Deletes deletes,
    Naming naming)
    implements Serializable {
  public static final String DEFAULT_KEY = "InvoiceNo";
  public static final String DEFAULT_NAME = "silver.online_retail";

  /**
   * How the table got its name.
   *
   * @param byDefault it was made from the topic's, so another topic may have been given it too
   * @param inSettings only the settings file can change it, as when a job has several tables
   */
  public record Naming(boolean byDefault, boolean inSettings) implements Serializable {}

  /** For a table that the user named with {@code --table}, and that has position deletes. */
  public TableSpec(
      String name,
      List<String> key,
      boolean keyIsUnique,
      Map<String, ColumnType> columnTypes,
      List<String> partitionBy,
      Map<String, String> properties) {
    this(
        name,
        key,
        keyIsUnique,
        columnTypes,
        partitionBy,
        properties,
        Deletes.POSITION,
        new Naming(false, false));
  }

  public static TableSpec named(String name) {
    return new TableSpec(name, List.of(), false, Map.of(), List.of(), Map.of());
  }

  /** Reads a placeholder as the connector's {@code unavailable.value.placeholder} is written. */
  public static byte[] placeholderBytes(String setting) {
    if (setting.isEmpty()
        || (setting.startsWith("hex:") && !setting.matches("hex:(\\p{XDigit}{2})+"))) {
      throw TidemarkException.refused(
          "--unavailable-value takes the connector's unavailable.value.placeholder: some text, or"
              + " hex: and pairs of hex digits.");
    }
    return setting.startsWith("hex:")
        ? HexFormat.of().parseHex(setting.substring("hex:".length()))
        : setting.getBytes(UTF_8);
  }

  public TableSpec withName(String other, Naming how) {
    return new TableSpec(
        other, key, keyIsUnique, columnTypes, partitionBy, properties, deletes, how);
  }

  public TableSpec withKey(List<String> other) {
    return new TableSpec(
        name,
        List.copyOf(other),
        keyIsUnique,
        columnTypes,
        partitionBy,
        properties,
        deletes,
        naming);
  }

  /** With the types that earlier commands have declared, where this one declares none. */
  public TableSpec withDeclaredTypes(Mirror stored) {
    Map<String, ColumnType> types = new LinkedHashMap<>(columnTypes);
    stored
        .all(Chosen.DECLARED)
        .forEach((column, type) -> types.putIfAbsent(column, ColumnType.parse(type)));
    return new TableSpec(name, key, keyIsUnique, types, partitionBy, properties, deletes, naming);
  }

  /** The properties, which the table is to get. */
  public Mirror chosen() {
    return Mirror.of(properties);
  }

  public TableSpec withDeletes(Deletes other) {
    return new TableSpec(
        name, key, keyIsUnique, columnTypes, partitionBy, properties, other, naming);
  }

  /** Whether its job has other tables too, so that this one can pause while they go on. */
  public boolean isOneOfSeveral() {
    return naming.inSettings();
  }

  public TableSpec withProperties(Map<String, String> more) {
    Map<String, String> all = new HashMap<>(properties);
    all.putAll(more);
    return new TableSpec(name, key, keyIsUnique, columnTypes, partitionBy, all, deletes, naming);
  }

  /** With the rules of this mirror, for a table that is yet to be created. */
  public TableSpec withRulesOf(Mirror mirror) {
    return withProperties(mirror.onlyRules().spelled());
  }

  public TableSpec with(MirrorEdit edit) {
    return withProperties(edit.values());
  }

  /** Completes advice that starts with "choose", in a way that works for this command. */
  public String anotherTable() {
    return naming.inSettings()
        ? "another table for it, under tables in the settings file"
        : "another --table";
  }
}

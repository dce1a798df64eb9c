package dev.tidemark.source.database;

import dev.tidemark.common.Json;
import dev.tidemark.common.Secrets;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.PostgresDatabase;
import dev.tidemark.database.QualifiedName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;

/** Debezium's settings for one snapshot of some tables, or for one stretch of the log. */
public final class ConnectorSettings {
  /** Topics are never made. Records are told apart by these names. */
  static final String PREFIX = "tidemark";

  static final String TRANSACTIONS = PREFIX + ".transaction";
  static final String HEARTBEATS = "__debezium-heartbeat." + PREFIX;

  /** The job depends on all else that it sets, and on the defaults of what it does not. */
  private static final Pattern FREE =
      Pattern.compile(
          "(database\\.(?!(in|ex)clude\\.list)|driver\\.|column\\.(mask|truncate)\\.|max\\.(batch|queue)\\.|snapshot\\.(fetch\\.size|max\\.threads|lock\\.timeout\\.ms)|poll\\.interval\\.ms|money\\.fraction\\.digits|(hstore|interval)\\.handling\\.mode).*");

  private ConnectorSettings() {}

  /**
   * Refuses the entries of the settings file's {@code debezium} section that could make a table
   * wrong.
   */
  public static void check(Map<String, String> own) {
    own.keySet().stream()
        .filter(name -> !FREE.matcher(name).matches())
        .findFirst()
        .ifPresent(
            name -> {
              throw TidemarkException.refused(
                  "The job decides debezium."
                      + name
                      + " itself. Remove it from the settings file.");
            });
  }

  static Map<String, String> snapshot(
      Database database, DatabaseInput input, List<DatabaseTable> tables) {
    Map<String, String> settings =
        common(database, input, tables, tables.stream().map(DatabaseTable::name).toList());
    settings.putAll(
        switch (input.login().dialect()) {
          // The connector creates the slot, which fixes the snapshot's position, only if it is to
          // stream.
          case POSTGRESQL ->
              Map.of(
                  "snapshot.mode",
                  "initial",
                  "slot.name",
                  PostgresDatabase.snapshotSlot(input.slot()));
          // MySQL cannot share a snapshot among connections.
          case MYSQL -> Map.of("snapshot.mode", "initial_only", "snapshot.max.threads", "1");
        });
    // The snapshot ends with a heartbeat, whatever the interval.
    settings.put("heartbeat.interval.ms", Integer.toString(Integer.MAX_VALUE));
    settings.put("include.schema.changes", "false");
    Map<String, String> selected = new HashMap<>();
    tables.forEach(
        table ->
            table
                .snapshotAs()
                .forEach(
                    (column, conversion) ->
                        selected.put(
                            Connector.unquoted(
                                table.name().schema() + "." + table.name().table() + "." + column),
                            conversion.replace("?", input.login().quote(column))
                                + " AS "
                                + input.login().quote(column))));
    settings.put(Connector.SNAPSHOT_COLUMNS, Json.write(selected));
    settings.put("snapshot.query.mode", "custom");
    settings.put("snapshot.query.mode.custom.name", Connector.SNAPSHOT_COLUMNS);
    return settings;
  }

  public static Map<String, String> stream(
      Database database, DatabaseInput input, List<DatabaseTable> tables) {
    Map<String, String> settings =
        common(
            database,
            input,
            tables,
            tables.stream().flatMap(table -> table.dependsOn().stream()).distinct().toList());
    settings.put("provide.transaction.metadata", "true");
    settings.putAll(
        switch (input.login().dialect()) {
          case POSTGRESQL ->
              Map.of(
                  "slot.name",
                  input.slot(),
                  "snapshot.mode",
                  "no_data",
                  "status.update.interval.ms",
                  "1000");
          case MYSQL ->
              Map.of(
                  // A table whose columns have changed gets a snapshot, so today's serve as the
                  // history.
                  "snapshot.mode", "recovery",
                  "heartbeat.interval.ms", "100",
                  // Connecting again in the middle of a transaction would lose its start.
                  "connect.keep.alive", "false",
                  // This is also the interval of the server's heartbeats.
                  "connect.keep.alive.interval.ms", "500");
        });
    return settings;
  }

  /** As {@code table.include.list} takes them. */
  public static String include(List<QualifiedName> tables) {
    return tables.stream()
        .map(table -> exactly(table.schema() + "." + table.table()))
        .collect(Collectors.joining(","));
  }

  /** As {@code column.exclude.list} takes them. */
  public static String unlogged(List<DatabaseTable> tables) {
    return tables.stream()
        .flatMap(
            table ->
                table.loggedAs().stream()
                    .flatMap(
                        name ->
                            table.unlogged().stream()
                                .map(
                                    column ->
                                        exactly(
                                            name.schema() + "." + name.table() + "." + column))))
        .collect(Collectors.joining(","));
  }

  /** Debezium fails on a key with a column that is left out. The job ignores these keys. */
  private static String standInKeys(List<DatabaseTable> tables) {
    List<String> keys = new ArrayList<>();
    for (DatabaseTable table : tables.stream().filter(DatabaseTable::hasGeneratedKey).toList()) {
      String column =
          table.columns().stream()
              .filter(name -> !table.unlogged().contains(name))
              .findFirst()
              .orElse("");
      table.loggedAs().forEach(name -> keys.add(include(List.of(name)) + ":" + exactly(column)));
    }
    return String.join(";", keys);
  }

  private static String exactly(String name) {
    return name.codePoints()
        .mapToObj(
            c ->
                c == '.'
                    ? "[.]"
                    : c == '_' || Character.isLetterOrDigit(c)
                        ? Character.toString(c)
                        : "\\x{" + Integer.toHexString(c) + "}")
        .collect(Collectors.joining());
  }

  private static Map<String, String> common(
      Database database,
      DatabaseInput input,
      List<DatabaseTable> tables,
      List<QualifiedName> read) {
    Map<String, String> settings = new HashMap<>(database.connectorSettings());
    settings.put("name", PREFIX + "-" + UUID.randomUUID());
    settings.put("topic.prefix", PREFIX);
    // Two connectors in one process would wait for each other's JMX names.
    settings.put("custom.metric.tags", "connector=" + settings.get("name"));
    settings.put("table.include.list", include(read));
    settings.put("tombstones.on.delete", "false");
    settings.put("extended.headers.enabled", "false");
    settings.put("errors.max.retries", "0");
    settings.put("poll.interval.ms", "20");
    settings.put("record.processing.threads", "1");
    settings.put("max.queue.size.in.bytes", Long.toString(Runtime.getRuntime().maxMemory() / 64));
    switch (input.login().dialect()) {
      case POSTGRESQL -> addPostgres(settings, input, tables);
      case MYSQL -> addMySql(settings, read);
    }
    settings.putAll(input.debezium());
    return Secrets.resolve(settings);
  }

  private static void addPostgres(
      Map<String, String> settings, DatabaseInput input, List<DatabaseTable> tables) {
    settings.put("publication.name", input.slot());
    settings.compute(
        "message.key.columns",
        (name, none) -> StringUtils.defaultIfEmpty(standInKeys(tables), null));
    settings.put("slot.max.retries", "2");
    settings.put("slot.retry.delay.ms", "1000");
    settings.put("snapshot.fetch.size", "2000");
    settings.put("include.unknown.datatypes", "true");
    settings.put("converters", "exact");
    settings.put("exact.type", "dev.tidemark.embedded.PostgresValues");
    settings.put("exact.money", input.debezium().getOrDefault("money.fraction.digits", "2"));
    settings.put("column.propagate.source.type", ".*");
    settings.compute(
        "column.exclude.list", (name, none) -> StringUtils.defaultIfEmpty(unlogged(tables), null));
  }

  private static void addMySql(Map<String, String> settings, List<QualifiedName> read) {
    settings.put(
        "database.include.list",
        read.stream()
            .map(table -> exactly(table.schema()))
            .distinct()
            .collect(Collectors.joining(",")));
    settings.put("event.converting.failure.handling.mode", "fail");
    settings.put("schema.history.internal", "io.debezium.relational.history.MemorySchemaHistory");
    settings.put("schema.history.internal.store.only.captured.databases.ddl", "true");
    settings.put("schema.history.internal.skip.unparseable.ddl", "true");
  }
}

package dev.tidemark.embedded;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.Json;
import dev.tidemark.source.database.Connector;
import io.debezium.snapshot.spi.SnapshotQuery;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * A snapshot's statement, in which some columns are read as another type because the driver would
 * change their values.
 */
public final class SnapshotSelect implements SnapshotQuery {
  static final String START = "SELECT /* tidemark snapshot */ ";

  private JsonNode expressions = Json.MAPPER.createObjectNode();

  @Override
  public String name() {
    return Connector.SNAPSHOT_COLUMNS;
  }

  @Override
  public void configure(Map<String, ?> settings) {
    expressions =
        Json.read(String.valueOf(settings.get(Connector.SNAPSHOT_COLUMNS)), JsonNode.class);
  }

  @Override
  public Optional<String> snapshotQuery(String table, List<String> columns) {
    return Optional.of(
        columns.stream()
            .map(
                column -> expressions.path(Connector.unquoted(table + "." + column)).asText(column))
            .collect(Collectors.joining(", ", START, " FROM " + table)));
  }
}

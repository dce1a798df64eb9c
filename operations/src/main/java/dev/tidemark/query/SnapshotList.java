package dev.tidemark.query;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.LogPosition;
import dev.tidemark.commit.Position;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.Counts.Kind;
import dev.tidemark.common.Json;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.Summary;
import dev.tidemark.print.TextTable;
import dev.tidemark.table.FencingToken;
import dev.tidemark.table.Lake;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;

/** A table's snapshots as {@code snapshots} lists them, the newest first. */
public record SnapshotList(List<ObjectNode> snapshots) {
  private static final List<Kind> COUNTS =
      List.of(Kind.EVENTS, Kind.INSERTED, Kind.UPDATED, Kind.DELETED);

  /** Without {@code maintenance}, a snapshot that changed no row is listed only if it has a tag. */
  public static SnapshotList of(Table table, boolean maintenance, long limit) {
    return new SnapshotList(
        Lake.metadata(table).snapshots().stream()
            .sorted(Comparator.comparingLong(Snapshot::sequenceNumber).reversed())
            .filter(
                snapshot ->
                    maintenance
                        || !FencingToken.isMaintenance(snapshot)
                        || !tagsOf(table, snapshot).isEmpty())
            .limit(limit)
            .map(snapshot -> describe(table, snapshot))
            .toList());
  }

  public String text() {
    StringWriter text = new StringWriter();
    TextTable.print(
        List.of(
            "Snapshot", "Committed", "Events", "Inserted", "Updated", "Deleted", "Origin", "Tags"),
        Set.of(2, 3, 4, 5),
        snapshots.stream().map(SnapshotList::cells).toList(),
        new PrintWriter(text));
    return text.toString().stripTrailing();
  }

  private static List<String> tagsOf(Table table, Snapshot snapshot) {
    return table.refs().entrySet().stream()
        .filter(
            ref -> ref.getValue().isTag() && ref.getValue().snapshotId() == snapshot.snapshotId())
        .map(Map.Entry::getKey)
        .sorted()
        .toList();
  }

  private static ObjectNode describe(Table table, Snapshot snapshot) {
    Mirror summary = Mirror.of(snapshot);
    String kind =
        FencingToken.isMaintenance(snapshot)
            ? "maintenance"
            : FencingToken.isWrite(snapshot)
                ? Objects.requireNonNullElse(summary.find(Summary.COMMAND), "write")
                : "foreign";
    ObjectNode json =
        Json.MAPPER
            .createObjectNode()
            .put("id", Long.toString(snapshot.snapshotId()))
            .put("committedAt", Instant.ofEpochMilli(snapshot.timestampMillis()).toString())
            .put("kind", kind);
    COUNTS.forEach(count -> json.put(count.label(), summary.find(Summary.count(count))));
    Map<String, Position> positions =
        kind.equals("write") && summary.has(Committed.LEDGER)
            ? Json.read(summary.get(Committed.LEDGER), Ledger.class).positions()
            : Map.of();
    String origin =
        !summary.has(Summary.ORIGIN) && positions.size() == 1
            ? positions.keySet().iterator().next()
            : summary.find(Summary.ORIGIN);
    Position read = origin == null ? null : positions.get(origin);
    json.put("origin", origin)
        .put("position", read instanceof LogPosition log ? Long.valueOf(log.position()) : null)
        .set(
            "offsets",
            read instanceof TopicPosition topic ? Json.MAPPER.valueToTree(topic.offsets()) : null);
    tagsOf(table, snapshot).forEach(json.putArray("tags")::add);
    return json;
  }

  private static List<String> cells(ObjectNode snapshot) {
    List<String> cells =
        new ArrayList<>(
            List.of(snapshot.path("id").asText(), snapshot.path("committedAt").asText()));
    COUNTS.forEach(count -> cells.add(snapshot.path(count.label()).asText("")));
    cells.add(
        (snapshot.path("kind").asText().replace("write", "")
                    + " "
                    + snapshot.path("origin").asText(""))
                .strip()
            + (snapshot.hasNonNull("position") ? " at " + snapshot.get("position") : "")
            + snapshot
                .path("offsets")
                .propertyStream()
                .map(offset -> " " + offset.getKey() + ":" + offset.getValue())
                .collect(Collectors.joining()));
    cells.add(
        snapshot
            .path("tags")
            .valueStream()
            .map(JsonNode::asText)
            .collect(Collectors.joining(", ")));
    return cells;
  }
}

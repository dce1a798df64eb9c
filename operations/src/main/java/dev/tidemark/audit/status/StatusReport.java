package dev.tidemark.audit.status;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.commit.Lease;
import dev.tidemark.commit.Problem;
import dev.tidemark.common.Json;
import dev.tidemark.common.Remedies;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.print.Figures;
import dev.tidemark.print.TextTable;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A {@link Status} in words or as JSON. */
public final class StatusReport {
  private StatusReport() {}

  public static ObjectNode json(Problem problem, Remedies remedies) {
    return Json.MAPPER
        .createObjectNode()
        .put("table", problem.table())
        .put("topic", problem.feed())
        .put("message", problem.message())
        .put("remedy", problem.remedy(remedies))
        .put("at", Instant.ofEpochMilli(problem.atMillis()).toString());
  }

  private static @Nullable String remedy(Status status, Remedies remedies) {
    Problem problem = status.troubles().problem();
    return problem == null ? null : problem.remedy(remedies);
  }

  /** All that fits on one line. */
  public static String line(Status status, Remedies remedies) {
    String remedy = remedy(status, remedies);
    TidemarkException error = status.troubles().lagError();
    return headline(status)
        + (error == null ? "" : " " + error.getMessage())
        + (remedy == null ? "" : " To mend it, run: " + remedy);
  }

  private static String headline(Status status) {
    return status.table()
        + " is "
        + status.health().verdict().label()
        + ". "
        + status.health().reason();
  }

  public static ObjectNode json(Status status, Remedies remedies) {
    Commit last = status.lastWrite();
    ObjectNode json =
        Json.MAPPER
            .createObjectNode()
            .put("table", status.table())
            .put("verdict", status.health().verdict().label())
            .put("reason", status.health().reason())
            .put(
                "lastCommit",
                last == null ? null : Instant.ofEpochMilli(last.timeMillis()).toString())
            .put("secondsSinceCommit", last == null ? null : age(last.timeMillis(), status))
            .put("commitLagSeconds", last == null ? null : seconds(last.lagMillis()));
    ObjectNode contents = Json.MAPPER.valueToTree(status.contents());
    json.setAll(contents);
    Status.Troubles troubles = status.troubles();
    json.put("remedy", remedy(status, remedies))
        .put("newRejects", troubles.rejects().recent())
        .put("lastReject", troubles.rejects().reason())
        .put("maintenanceError", troubles.maintenanceError())
        .put(
            "retentionSeconds",
            troubles.retentionLeft() == null ? null : seconds(troubles.retentionLeft().toMillis()))
        .set("lastError", troubles.problem() == null ? null : json(troubles.problem(), remedies));
    if (troubles.lagError() != null) {
      json.put("error", troubles.lagError().getMessage());
    }
    Lease lease = status.lease();
    json.putNull("writer");
    if (lease != null) {
      json.putObject("writer")
          .put("alive", lease.isLive(status.at()))
          .put("host", lease.host())
          .put("secondsSinceCheckpoint", age(lease.checkpointMillis(), status))
          .put("commitIntervalSeconds", seconds(lease.commitIntervalMillis()));
    }
    List<PartitionLag> kafka = status.kafka();
    json.putNull("kafka");
    if (kafka != null) {
      ArrayNode partitions =
          json.putObject("kafka")
              .put("lag", kafka.stream().mapToLong(PartitionLag::lag).sum())
              .putArray("partitions");
      for (PartitionLag p : kafka) {
        partitions
            .addObject()
            .put("topic", p.topic())
            .put("partition", p.partition())
            .put("committed", p.committed())
            .put("end", p.end())
            .put("lag", p.lag())
            .put("exact", p.exact())
            .put("oldestSeconds", age(p.oldestMillis(), status))
            .put("expired", p.expired());
      }
    }
    json.set("database", Json.MAPPER.valueToTree(status.database()));
    Loading load = status.load();
    json.putNull("load");
    if (load != null) {
      json.putObject("load")
          .put("percent", load.percent())
          .put("rows", load.rows())
          .put("secondsLeft", load.secondsLeft())
          .put("waitingFor", load.waitingFor());
    }
    ArrayNode snapshots = json.putArray("snapshots");
    for (Commit commit : status.recent()) {
      snapshots
          .addObject()
          .put("snapshot", Long.toString(commit.snapshot()))
          .put("committedAt", Instant.ofEpochMilli(commit.timeMillis()).toString())
          .put("kind", commit.kind())
          .put("events", commit.events())
          .put("inserted", commit.inserted())
          .put("updated", commit.updated())
          .put("deleted", commit.deleted())
          .put("lagSeconds", seconds(commit.lagMillis()));
    }
    return json;
  }

  public static String text(Status status, Remedies remedies) {
    StringWriter text = new StringWriter();
    PrintWriter out = new PrintWriter(text);
    Status.Contents contents = status.contents();
    Status.Troubles troubles = status.troubles();
    out.println(TextTable.escape(headline(status)));
    Optional.ofNullable(remedy(status, remedies))
        .ifPresent(remedy -> out.println("To mend it, run:\n  " + TextTable.escape(remedy)));
    out.println();
    out.println("Last commit  " + lastCommit(status));
    Lease lease = status.lease();
    if (lease != null && lease.isLive(status.at())) {
      out.println(
          "Writer       on %s, last checkpoint %s ago"
              .formatted(lease.host(), ago(lease.checkpointMillis(), status)));
    }
    Loading load = status.load();
    if (load != null) {
      out.println("Load         " + load.figures());
    }
    out.println("Rows         " + Figures.number(contents.rows()));
    out.println(
        "Files        "
            + Figures.count(contents.dataFiles(), "data file")
            + ", "
            + Figures.count(contents.deleteFiles(), "delete file")
            + ", "
            + Figures.count(contents.equalityDeletes(), "equality delete"));
    out.println(
        "Rejects      "
            + Figures.number(contents.rejects())
            + (contents.rejects() > 0
                ? " (see 'tidemark rejects --table " + status.table() + "')"
                : ""));
    Optional.ofNullable(troubles.rejects().reason())
        .ifPresent(reason -> out.println("Last reject  " + TextTable.escape(reason)));
    Optional.ofNullable(troubles.maintenanceError())
        .ifPresent(error -> out.println("Maintenance  failed: " + TextTable.escape(error)));
    List<PartitionLag> kafka = status.kafka();
    if (status.database() != null) {
      out.println("Database     " + status.database().text());
    } else if (kafka == null) {
      out.println(
          "Lag          not measured"
              + (troubles.lagError() == null && load == null
                  ? "; that takes --bootstrap-servers and a topic, or --jdbc-url"
                  : ""));
    } else {
      out.println();
      TextTable.print(
          List.of("Topic", "Partition", "In table up to", "End", "Lag", "Oldest unread"),
          Set.of(1, 2, 3, 4, 5),
          kafka.stream().map(partition -> cells(partition, status)).toList(),
          out);
    }
    if (!status.recent().isEmpty()) {
      out.println();
      TextTable.print(
          List.of(
              "Snapshot", "Committed", "Kind", "Events", "Inserted", "Updated", "Deleted", "Lag"),
          Set.of(3, 4, 5, 6, 7),
          status.recent().stream().map(StatusReport::cells).toList(),
          out);
    }
    return text.toString().stripTrailing();
  }

  private static String lastCommit(Status status) {
    Commit last = status.lastWrite();
    if (last == null) {
      return "none";
    }
    String lag =
        last.lagMillis() == null
            ? ""
            : ", " + time(last.lagMillis()) + " after the change in the source";
    return ago(last.timeMillis(), status) + " ago" + lag;
  }

  private static List<String> cells(PartitionLag p, Status status) {
    return List.of(
        p.topic(),
        Integer.toString(p.partition()),
        Long.toString(p.committed()),
        Long.toString(p.end()),
        (p.exact() ? "" : "up to ") + Figures.number(p.lag()),
        ago(p.oldestMillis(), status));
  }

  private static List<String> cells(Commit commit) {
    return List.of(
        Long.toString(commit.snapshot()),
        Instant.ofEpochMilli(commit.timeMillis()).truncatedTo(ChronoUnit.SECONDS).toString(),
        commit.kind(),
        number(commit.events()),
        number(commit.inserted()),
        number(commit.updated()),
        number(commit.deleted()),
        time(commit.lagMillis()));
  }

  private static String number(@Nullable Long number) {
    return number == null ? "" : Figures.number(number);
  }

  private static String time(@Nullable Long millis) {
    return millis == null ? "" : Figures.time(Duration.ofMillis(Math.max(0, millis)));
  }

  private static String ago(@Nullable Long millis, Status status) {
    return millis == null ? "" : Figures.time(Health.since(millis, status.at()));
  }

  private static @Nullable Double age(@Nullable Long millis, Status status) {
    return millis == null ? null : seconds(Health.since(millis, status.at()).toMillis());
  }

  private static @Nullable Double seconds(@Nullable Long millis) {
    return millis == null ? null : millis / 1000.0;
  }
}

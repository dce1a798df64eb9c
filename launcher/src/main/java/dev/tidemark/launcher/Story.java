package dev.tidemark.launcher;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.Counts;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.print.Figures;
import dev.tidemark.query.HistoryRows;
import dev.tidemark.query.RowDigest;
import dev.tidemark.query.RowPrinter;
import dev.tidemark.query.SortedRows;
import dev.tidemark.run.FileReadings;
import dev.tidemark.run.Replay;
import dev.tidemark.table.HistoryTable;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.expressions.Expressions;
import org.jspecify.annotations.Nullable;

/** The demo on the seeds. After each step the table is read back and compared with the database. */
final class Story {
  private static final List<String> BATCHES = List.of("invoices", "update", "insert", "delete");

  private final Stage stage;
  private final Instant start = Instant.now().truncatedTo(ChronoUnit.SECONDS).minusSeconds(60);

  /** What the source database holds by now: Quantity by InvoiceNo. */
  private final Map<String, Long> database = new TreeMap<>();

  private final List<Map<String, Object>> steps = new ArrayList<>();

  Story(Stage stage) {
    this.stage = stage;
  }

  Map<String, Object> tell() throws IOException {
    step("Seed the invoices", "invoices", 0);
    Snapshot seeded = stage.table().currentSnapshot();
    Map<String, Long> atFirst = new TreeMap<>(database);
    step("Update an invoice", "update", 10);
    step("Insert an invoice", "insert", 20);
    step("Delete an invoice", "delete", 30);

    heading("Send all four batches again");
    RowDigest before = RowDigest.of(stage.table());
    for (int i = 0; i < BATCHES.size(); i++) {
      stage.send(seed(BATCHES.get(i)), start.plusSeconds(10L * i));
    }
    check(stage.catchUp(), false);
    Stage.expect("table after the repeat", before, RowDigest.of(stage.table()));
    stage.out.println("The table is the same, and the deleted invoice stays deleted.");

    heading("A stale update arrives late");
    stage.send(seed("stale-update"), start.plusSeconds(5));
    check(stage.catchUp(), false);
    Stage.expect("table after the stale update", before, RowDigest.of(stage.table()));
    stage.out.println("It is older than the row, so the row stays as it is.");

    heading("A delete arrives before its insert");
    stage.send(seed("early-delete"), start.plusSeconds(41));
    stage.send(seed("late-insert"), start.plusSeconds(40));
    check(stage.catchUp(), false);
    stage.out.println("The delete is remembered, so the invoice never appears.");

    heading("Kill the job with a change still uncommitted, and start it again");
    change("crash", 50);
    stage.crash();
    Stage.expect("table after the crash", before, RowDigest.of(stage.table()));
    check(stage.catchUp(), true);

    replay();

    heading("Time travel to the first snapshot");
    RowPrinter.table(stage.table(), seeded, stage.out);
    Stage.expect("first snapshot", atFirst, rows(seeded));
    history();
    return Map.of("rows", rows(null).size(), "quantity", quantity(), "steps", steps);
  }

  private void history() {
    heading("Read the history of the invoices that have changed");
    HistoryRows history = new HistoryRows(stage.table(), stage.history(), stage.out::println);
    try (SortedRows ended =
            history.versions(
                Expressions.or(
                    Expressions.notNull(HistoryTable.VALID_TO.name()),
                    Expressions.in(HistoryTable.OP.name(), "u", "d")),
                false,
                Long.MAX_VALUE);
        SortedRows now = history.validAt(Instant.now(), Expressions.alwaysTrue(), 0)) {
      RowPrinter.table(ended, stage.out);
      Stage.expect("newest versions", (long) database.size(), now.matched());
    }
    stage.out.println("Each version is there once, and the late ones are in their places.");
  }

  private void replay() {
    heading("Replay the whole topic");
    Replay replay = stage.replay();
    check(replay.counts(), false);
    Stage.expect("table after the replay", replay.before(), replay.after());
    Stage.expect("data files of the replay", 0L, replay.dataFilesWritten());
    stage.out.println(
        "Digest "
            + replay.after().digest()
            + " before and after; "
            + Figures.count(replay.dataFilesWritten(), "data file")
            + " written.");
  }

  private void step(String title, String seed, int second) throws IOException {
    heading(title);
    change(seed, second);
    check(stage.catchUp(), true);
  }

  /** Makes a seed's changes in the database, whose connector sends them on. */
  private void change(String name, int second) throws IOException {
    stage.send(seed(name), start.plusSeconds(second));
    try (CSVParser rows =
        CSVParser.parse(path(name), UTF_8, CSVFormat.DEFAULT.builder().setHeader().get())) {
      for (CSVRecord row : rows) {
        if (row.isMapped("op") && row.get("op").equals("D")) {
          database.remove(row.get("InvoiceNo"));
        } else {
          database.put(row.get("InvoiceNo"), Long.parseLong(row.get("Quantity")));
        }
      }
    }
  }

  private void check(Counts counts, boolean show) {
    if (show) {
      RowPrinter.table(stage.table(), stage.table().currentSnapshot(), stage.out);
    }
    Map<String, Long> rows = rows(null);
    Stage.expect("quantities by invoice", database, rows);
    stage.out.println(counts + ". The table has " + Figures.count(rows.size(), "row") + ".");
    steps.get(steps.size() - 1).putAll(counts.byLabel());
    steps.get(steps.size() - 1).put("rows", rows.size());
  }

  private long quantity() {
    return rows(null).values().stream().mapToLong(Long::longValue).sum();
  }

  private Map<String, Long> rows(@Nullable Snapshot snapshot) {
    Map<String, Long> rows = new TreeMap<>();
    stage.forEachRow(
        snapshot,
        (invoice, quantity) ->
            Stage.expect(
                "times that " + invoice + " appears",
                1,
                rows.put(invoice, quantity) == null ? 1 : 2));
    return rows;
  }

  private void heading(String title) {
    steps.add(new LinkedHashMap<>(Map.of("step", title)));
    stage.out.println("\n" + steps.size() + ". " + title);
  }

  private ChangeFile seed(String name) throws IOException {
    return FileReadings.DEFAULTS.inspect(path(name), TableSpec.named(TableSpec.DEFAULT_NAME), null);
  }

  private Path path(String name) throws IOException {
    return Seeds.copy(name, stage.scratch.resolve("seeds"));
  }
}

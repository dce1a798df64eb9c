package dev.tidemark.benchmarks;

import dev.tidemark.change.RecordCells;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Hash;
import dev.tidemark.database.Database;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.dialect.Databases;
import dev.tidemark.table.Companions;
import dev.tidemark.table.IcebergVersion;
import dev.tidemark.table.Lake;
import dev.tidemark.table.scan.LiveRows;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.io.FileUtils;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.parquet.Parquet;

/**
 * A first load beside the time that the database needs to send the rows, and beside their size in
 * plain Parquet.
 */
record LoadSpeed(DatabaseLogin login, String heap, int rounds, PrintWriter out) {
  private static final Path HOME = Bench.FOLDER.resolve("home");

  /** A count of rows, and a sum of hashes of all their values. */
  private static final class Digest {
    private final ByteWriter cells = new ByteWriter();
    private final Schema columns;
    private Contents contents = Contents.EMPTY;

    Digest(Schema columns) {
      this.columns = columns;
    }

    void add(Record row) {
      RecordCells.writeRow(cells.clear(), columns.columns(), row);
      contents =
          new Contents(
              contents.rows() + 1, contents.hash() + Hash.of(cells.array(), 0, cells.size()));
    }
  }

  /** What the database holds, and the bytes that Iceberg's writer makes of it. */
  private record Plain(Contents contents, long bytes) {}

  void run(Path csv, List<Long> sizes) throws Exception {
    Files.createDirectories(Bench.FOLDER);
    try (InvoiceTable source = new InvoiceTable(login)) {
      source.readLines(csv);
      out.printf(
          "| Rows | Bare `%s`, seconds | Load, seconds | Times as long | CPU seconds | Peak MiB"
              + " | Table, MB | Plain Parquet, MB | Times as large |%n%s|%n",
          source.bareReading(), "|---".repeat(9));
      for (long rows : sizes.stream().sorted().toList()) {
        source.growTo(rows);
        measure(source, rows);
      }
    } finally {
      FileUtils.deleteDirectory(Bench.FOLDER.toFile());
    }
  }

  private void measure(InvoiceTable source, long rows) throws Exception {
    // The first reading fills the caches.
    source.readBare();
    List<Cost> bare = new ArrayList<>();
    List<Cost> loads = new ArrayList<>();
    Plain plain = null;
    long bytes = 0;
    for (int round = 0; round < rounds; round++) {
      bare.add(new Cost(source.readBare(), 0, 0));
      loads.add(load());
      try (Lake lake = new Lake(HOME, Map.of())) {
        Table table = lake.load("silver." + InvoiceTable.NAME);
        Schema columns =
            new Schema(
                table.schema().columns().stream()
                    .filter(column -> !column.name().equals(Companions.VERSION_COLUMN))
                    .toList());
        plain = plain == null ? plain(source, columns) : plain;
        plain.contents().check(contents(table, columns));
        Map<String, String> summary = table.currentSnapshot().summary();
        bytes = Math.max(bytes, Long.parseLong(summary.get(SnapshotSummary.TOTAL_FILE_SIZE_PROP)));
      }
    }
    long plainBytes = plain == null ? 0 : plain.bytes();
    out.printf(
        Locale.ROOT,
        "| %,d | %.1f | %s | %.1f | %.0f | %,.0f | %,.1f | %,.1f | %.2f |%n",
        rows,
        Cost.median(bare, Cost::seconds),
        Cost.spread(loads, Cost::seconds),
        Cost.median(loads, Cost::seconds) / Cost.median(bare, Cost::seconds),
        Cost.median(loads, Cost::cpuSeconds),
        Cost.median(loads, Cost::peakMegabytes),
        bytes / 1e6,
        plainBytes / 1e6,
        (double) bytes / plainBytes);
  }

  private Cost load() throws IOException, InterruptedException {
    FileUtils.deleteDirectory(HOME.toFile());
    ProcessBuilder process =
        Contender.launcher("-Xmx" + heap, HOME, "run", "--once", "--slot", InvoiceTable.NAME);
    Collections.addAll(process.command(), "--jdbc-url", login.url());
    Collections.addAll(process.command(), "--jdbc-user", String.valueOf(login.user()));
    Collections.addAll(process.command(), "--source-table", InvoiceTable.NAME);
    try {
      return Cost.of(process);
    } finally {
      try (Database database = Databases.open(login)) {
        Optional.ofNullable(database.removal(InvoiceTable.NAME)).ifPresent(database::execute);
      }
    }
  }

  private static Plain plain(InvoiceTable source, Schema columns) throws IOException, SQLException {
    Path file = Bench.FOLDER.resolve("plain.parquet");
    Digest digest = new Digest(columns);
    try (FileAppender<Record> writer =
        Parquet.write(org.apache.iceberg.Files.localOutput(file.toFile()))
            .schema(columns)
            .set(TableProperties.PARQUET_COMPRESSION, "zstd")
            .createWriterFunc(stored -> IcebergVersion.recordWriter(columns, stored))
            .overwrite()
            .build()) {
      source.read(
          columns,
          row -> {
            digest.add(row);
            writer.add(row);
          });
    }
    return new Plain(digest.contents, Files.size(file));
  }

  private static Contents contents(Table table, Schema columns) throws IOException {
    Digest digest = new Digest(columns);
    try (CloseableIterable<Record> rows =
        LiveRows.read(table, table.currentSnapshot(), columns, Expressions.alwaysTrue())) {
      rows.forEach(digest::add);
    }
    return digest.contents;
  }
}

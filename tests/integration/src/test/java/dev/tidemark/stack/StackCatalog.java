package dev.tidemark.stack;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.rest.RESTCatalog;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.util.SnapshotUtil;

/** Reads tables from the REST catalog with Iceberg's own reader, and none of Tidemark's code. */
final class StackCatalog implements AutoCloseable {
  private final RESTCatalog catalog = new RESTCatalog();

  StackCatalog(int catalogPort, int s3Port) {
    Map<String, String> credentials = ComposeFile.environment("s3");
    catalog.initialize(
        "lakehouse",
        Map.of(
            "uri", Http.loopback(catalogPort),
            "io-impl", "org.apache.iceberg.aws.s3.S3FileIO",
            "rest-metrics-reporting-enabled", "false",
            "client.region", credentials.get("AWS_REGION"),
            "s3.endpoint", Http.loopback(s3Port),
            "s3.path-style-access", "true",
            "s3.access-key-id", credentials.get("AWS_ACCESS_KEY_ID"),
            "s3.secret-access-key", credentials.get("AWS_SECRET_ACCESS_KEY")));
  }

  boolean exists(String table) {
    return catalog.tableExists(TableIdentifier.parse(table));
  }

  Table load(String table) {
    return catalog.loadTable(TableIdentifier.parse(table));
  }

  /** The current rows without bookkeeping columns; none while the table does not exist. */
  List<Map<String, Object>> rows(String table) throws IOException {
    return exists(table) ? rows(IcebergGenerics.read(load(table))) : List.of();
  }

  /** The rows of the given snapshot and of each later one, oldest first. */
  List<List<Map<String, Object>>> history(String name, Snapshot first) throws IOException {
    Table table = load(name);
    List<List<Map<String, Object>>> history = new ArrayList<>();
    for (Snapshot snapshot : SnapshotUtil.currentAncestors(table)) {
      if (snapshot.sequenceNumber() >= first.sequenceNumber()) {
        history.add(0, rows(IcebergGenerics.read(table).useSnapshot(snapshot.snapshotId())));
      }
    }
    return history;
  }

  @Override
  public void close() throws IOException {
    catalog.close();
  }

  private static List<Map<String, Object>> rows(IcebergGenerics.ScanBuilder scan)
      throws IOException {
    List<Map<String, Object>> rows = new ArrayList<>();
    try (CloseableIterable<Record> records = scan.build()) {
      for (Record record : records) {
        Map<String, Object> row = new HashMap<>();
        for (NestedField field : record.struct().fields()) {
          // The reader adds _pos to apply position deletes.
          if (!field.name().startsWith("_")) {
            row.put(field.name(), record.getField(field.name()));
          }
        }
        rows.add(row);
      }
    }
    return rows;
  }
}

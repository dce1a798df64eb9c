package dev.tidemark.benchmarks;

import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/** The usual way: Flink SQL's debezium-json format into an upsert table of Iceberg or of Paimon. */
public final class FlinkSqlJob {
  private static final String TABLE = "lakehouse.silver.online_retail";

  private FlinkSqlJob() {}

  /** Arguments: brokers, topic, home, whether the events have schemas, and the contender. */
  public static void main(String[] args) throws Exception {
    Path home = Path.of(args[2]);
    Contender contender = Contender.valueOf(args[4]);
    Configuration settings = Contender.flinkSettings(home);
    settings.setString("table.exec.sink.upsert-materialize", "NONE");
    settings.setString("table.local-time-zone", "UTC");
    settings.setString(
        "table.exec.iceberg.use-v2-sink", String.valueOf(contender == Contender.ICEBERG_SINK));
    TableEnvironment sql =
        TableEnvironment.create(
            EnvironmentSettings.newInstance().withConfiguration(settings).build());
    boolean paimon = contender == Contender.PAIMON;
    sql.executeSql(paimon ? paimonCatalog(home) : icebergCatalog(home));
    sql.executeSql("CREATE DATABASE IF NOT EXISTS lakehouse.silver");
    sql.executeSql(
        "CREATE TABLE IF NOT EXISTS "
            + TABLE
            + " ("
            + columns("TIMESTAMP(6)")
            + ")"
            + (paimon
                ? ""
                : " WITH ('format-version'='2', 'write.upsert.enabled'='true',"
                    + " 'write.parquet.compression-level'='1')"));
    sql.executeSql(
        "CREATE TEMPORARY TABLE events ("
            + columns("BIGINT")
            + ") WITH ('connector'='kafka', 'format'='debezium-json',"
            + " 'scan.startup.mode'='earliest-offset', 'scan.bounded.mode'='latest-offset',"
            + " 'properties.receive.buffer.bytes'='-1', 'properties.max.poll.records'='2000',"
            + " 'properties.bootstrap.servers'="
            + literal(args[0])
            + ", 'topic'="
            + literal(args[1])
            + ", 'debezium-json.schema-include'="
            + literal(args[3])
            + ")");
    sql.executeSql(
            "INSERT INTO "
                + TABLE
                + " SELECT InvoiceNo, StockCode, Description,"
                + " Quantity, CAST(TO_TIMESTAMP_LTZ(InvoiceDate / 1000, 3) AS TIMESTAMP(6)),"
                + " UnitPrice, CustomerID, Country FROM events")
        .await();
    System.exit(0);
  }

  /** Reads the table that Paimon has written. */
  static Contents paimonContents(Path home) throws Exception {
    Configuration settings = Contender.flinkSettings(home);
    settings.removeKey("execution.checkpointing.interval");
    TableEnvironment sql =
        TableEnvironment.create(
            EnvironmentSettings.newInstance().inBatchMode().withConfiguration(settings).build());
    sql.executeSql(paimonCatalog(home));
    Contents contents = Contents.EMPTY;
    CloseableIterator<Row> rows =
        sql.executeSql("SELECT InvoiceNo, Quantity FROM " + TABLE).collect();
    while (rows.hasNext()) {
      Row row = rows.next();
      contents = contents.with(1, row.<String>getFieldAs(0), row.<Integer>getFieldAs(1));
    }
    return contents;
  }

  private static String paimonCatalog(Path home) {
    return "CREATE CATALOG lakehouse WITH ('type'='paimon', 'warehouse'="
        + literal("file://" + home.resolve("warehouse"))
        + ")";
  }

  private static String icebergCatalog(Path home) {
    try (Lake lake = new Lake(home, Map.of())) {
      lake.checkWritable();
    }
    return "CREATE CATALOG lakehouse WITH ('type'='iceberg',"
        + " 'catalog-impl'='org.apache.iceberg.jdbc.JdbcCatalog',"
        + " 'jdbc.init-catalog-tables'='false', 'jdbc.busy_timeout'='30000', 'uri'="
        + literal("jdbc:sqlite:" + home.resolve("catalog.db"))
        + ", 'warehouse'="
        + literal("file://" + home.resolve("warehouse"))
        + ", 'io-impl'="
        + literal(LocalFileIo.class.getName())
        + ")";
  }

  private static String columns(String dateType) {
    return "InvoiceNo STRING NOT NULL, StockCode STRING, Description STRING, Quantity INT,"
        + " InvoiceDate "
        + dateType
        + ", UnitPrice DOUBLE, CustomerID DOUBLE, Country STRING, PRIMARY KEY (InvoiceNo) NOT"
        + " ENFORCED";
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}

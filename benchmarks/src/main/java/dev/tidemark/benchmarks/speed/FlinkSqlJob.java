package dev.tidemark.benchmarks.speed;

import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** The usual way: Flink SQL's debezium-json format into an Iceberg upsert table. */
public final class FlinkSqlJob {
  private FlinkSqlJob() {}

  /** Arguments: brokers, topic, home, and whether the events have schemas. */
  public static void main(String[] args) throws Exception {
    Path home = Path.of(args[2]);
    try (Lake lake = new Lake(home, Map.of())) {
      lake.checkWritable();
    }
    Configuration settings = Contender.flinkSettings(home);
    settings.setString("table.exec.sink.upsert-materialize", "NONE");
    settings.setString("table.local-time-zone", "UTC");
    TableEnvironment sql =
        TableEnvironment.create(
            EnvironmentSettings.newInstance().withConfiguration(settings).build());
    sql.executeSql(
        "CREATE CATALOG lakehouse WITH ('type'='iceberg',"
            + " 'catalog-impl'='org.apache.iceberg.jdbc.JdbcCatalog',"
            + " 'jdbc.init-catalog-tables'='false', 'jdbc.busy_timeout'='30000', 'uri'="
            + literal("jdbc:sqlite:" + home.resolve("catalog.db"))
            + ", 'warehouse'="
            + literal("file://" + home.resolve("warehouse"))
            + ", 'io-impl'="
            + literal(LocalFileIo.class.getName())
            + ")");
    sql.executeSql("CREATE DATABASE IF NOT EXISTS lakehouse.silver");
    sql.executeSql(
        "CREATE TABLE IF NOT EXISTS lakehouse.silver.online_retail ("
            + columns("TIMESTAMP(6)")
            + ") WITH ('format-version'='2', 'write.upsert.enabled'='true',"
            + " 'write.parquet.compression-level'='1')");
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
            "INSERT INTO lakehouse.silver.online_retail SELECT InvoiceNo, StockCode, Description,"
                + " Quantity, CAST(TO_TIMESTAMP_LTZ(InvoiceDate / 1000, 3) AS TIMESTAMP(6)),"
                + " UnitPrice, CustomerID, Country FROM events")
        .await();
    System.exit(0);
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

package dev.tidemark.benchmarks;

import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.Dialect;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDateTime;
import java.util.function.Consumer;
import org.apache.commons.csv.CSVRecord;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.postgresql.PGConnection;

/** A database's table of real invoice lines, repeated under new numbers and dates. */
final class InvoiceTable implements AutoCloseable {
  static final String NAME = "tidemark_benchmark";

  private static final String ORIGINALS = NAME + "_lines";

  /** The data set spans so many days. */
  private static final int DAYS = 374;

  private static final int ROWS_AT_ONCE = 10_000;

  private final Connection connection;
  private final boolean postgres;
  private long lines;
  private long rows;

  InvoiceTable(DatabaseLogin login) throws SQLException {
    connection = login.connect();
    postgres = login.dialect() == Dialect.POSTGRESQL;
    for (String table : new String[] {NAME, ORIGINALS}) {
      execute(
          ("CREATE TABLE %s (line_id bigint PRIMARY KEY, invoice text, stock_code text,"
                  + " description text, quantity int, sold %s, price numeric(10,3), customer int,"
                  + " country text)")
              .formatted(table, postgres ? "timestamp" : "datetime"));
    }
  }

  void readLines(Path csv) throws IOException, SQLException {
    connection.setAutoCommit(false);
    try (PreparedStatement insert =
        connection.prepareStatement("INSERT INTO " + ORIGINALS + " VALUES (?,?,?,?,?,?,?,?,?)")) {
      for (CSVRecord line : Line.records(csv)) {
        String description = line.get("Description");
        String customer = line.get("CustomerID");
        insert.setLong(1, lines++);
        insert.setString(2, line.get("InvoiceNo"));
        insert.setString(3, line.get("StockCode"));
        insert.setString(4, description.isEmpty() ? null : description);
        insert.setInt(5, Integer.parseInt(line.get("Quantity")));
        insert.setObject(6, Line.date(line));
        insert.setBigDecimal(7, new BigDecimal(line.get("UnitPrice")));
        insert.setObject(8, customer.isEmpty() ? null : (int) Double.parseDouble(customer));
        insert.setString(9, line.get("Country"));
        insert.addBatch();
        if (lines % ROWS_AT_ONCE == 0) {
          insert.executeBatch();
        }
      }
      insert.executeBatch();
    } finally {
      connection.setAutoCommit(true);
    }
  }

  /** Leaves the server no work that would compete with a measurement. */
  void growTo(long wanted) throws SQLException {
    while (rows < wanted) {
      long copy = rows / lines;
      long end = Math.min(wanted, (copy + 1) * lines);
      execute(
          ("INSERT INTO %s SELECT line_id + %s, concat('%s-', invoice), stock_code, description,"
                  + " quantity, sold + INTERVAL '%s' DAY, price, customer, country FROM %s"
                  + " WHERE line_id >= %s AND line_id < %s ORDER BY line_id")
              .formatted(
                  NAME,
                  copy * lines,
                  copy,
                  copy * DAYS,
                  ORIGINALS,
                  rows % lines,
                  end - copy * lines));
      rows = end;
    }
    if (postgres) {
      execute("VACUUM ANALYZE " + NAME + ", " + ORIGINALS);
      execute("CHECKPOINT");
    } else {
      execute("ANALYZE TABLE " + NAME);
    }
  }

  String bareReading() {
    return postgres ? "COPY" : "SELECT";
  }

  /** The seconds in which the driver receives all rows, without looking at a value. */
  double readBare() throws IOException, SQLException {
    long start = System.nanoTime();
    long read = 0;
    if (postgres) {
      read =
          connection
              .unwrap(PGConnection.class)
              .getCopyAPI()
              .copyOut("COPY " + NAME + " TO STDOUT", OutputStream.nullOutputStream());
    } else {
      try (Statement statement = connection.createStatement();
          ResultSet result = select(statement)) {
        while (result.next()) {
          read++;
        }
      }
    }
    if (read != rows) {
      throw new IllegalStateException("The table has " + read + " rows, and not " + rows);
    }
    return (System.nanoTime() - start) / 1e9;
  }

  /** Gives the rows as the driver reads them, in their order. The record is reused. */
  void read(Schema columns, Consumer<Record> out) throws SQLException {
    Record row = GenericRecord.create(columns);
    // PostgreSQL's driver streams only within a transaction.
    connection.setAutoCommit(false);
    try (Statement statement = connection.createStatement();
        ResultSet result = select(statement)) {
      while (result.next()) {
        for (int i = 0; i < row.size(); i++) {
          row.set(
              i,
              columns.columns().get(i).name().equals("sold")
                  ? result.getObject(i + 1, LocalDateTime.class)
                  : result.getObject(i + 1));
        }
        out.accept(row);
      }
    } finally {
      connection.setAutoCommit(true);
    }
  }

  private static ResultSet select(Statement statement) throws SQLException {
    statement.setFetchSize(ROWS_AT_ONCE);
    return statement.executeQuery("SELECT * FROM " + NAME + " ORDER BY line_id");
  }

  private void execute(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  @Override
  public void close() throws SQLException {
    try (connection) {
      execute("DROP TABLE " + NAME + ", " + ORIGINALS);
    }
  }
}

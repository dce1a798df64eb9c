package dev.tidemark.stack;

import dev.tidemark.fixtures.MySqlServer;
import dev.tidemark.fixtures.Workspace;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** A local MySQL, prepared by the shipped SQL. */
record MySql(int port) implements Source {
  static MySql start() throws Exception {
    MySql mysql = new MySql(MySqlServer.start().port());
    try (Connection connection = MySqlServer.connect(mysql.port, "");
        Statement statement = connection.createStatement()) {
      // The connector parses statements in the server's mode, whatever their session had.
      statement.execute("SET GLOBAL sql_mode = @@session.sql_mode");
      statement.execute(Workspace.read("debezium-config/mysql.sql"));
      statement.execute(
          "ALTER USER debezium IDENTIFIED BY '" + ComposeFile.debeziumPassword() + "'");
    }
    mysql.loadSeeds();
    return mysql;
  }

  @Override
  public String kind() {
    return "mysql";
  }

  @Override
  public String table() {
    return "shop.online_retail";
  }

  @Override
  public String topic() {
    return "mysql." + table();
  }

  @Override
  public String jdbcUrl() {
    return "jdbc:mysql://127.0.0.1:" + port + "/shop?allowPublicKeyRetrieval=true";
  }

  @Override
  public Connection connect() throws SQLException {
    return MySqlServer.connect(port, "shop");
  }

  private void loadSeeds() throws Exception {
    CSVFormat format = CSVFormat.DEFAULT.builder().setHeader().setNullString("").get();
    try (Connection connection = connect();
        PreparedStatement insert =
            connection.prepareStatement(
                "INSERT INTO online_retail VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
        CSVParser seeds = CSVParser.parse(Workspace.read("seeds/invoices.csv"), format)) {
      for (CSVRecord seed : seeds) {
        for (int i = 0; i < seed.size(); i++) {
          insert.setString(i + 1, seed.get(i));
        }
        insert.execute();
      }
    }
  }
}

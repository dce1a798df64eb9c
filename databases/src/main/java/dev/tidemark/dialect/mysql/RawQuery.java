package dev.tidemark.dialect.mysql;

import java.io.IOException;
import java.sql.SQLException;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Connection;
import org.mariadb.jdbc.Statement;
import org.mariadb.jdbc.client.Completion;
import org.mariadb.jdbc.client.Context;
import org.mariadb.jdbc.client.socket.Reader;
import org.mariadb.jdbc.client.socket.Writer;
import org.mariadb.jdbc.client.util.ClosableLock;
import org.mariadb.jdbc.export.ExceptionFactory;
import org.mariadb.jdbc.message.ClientMessage;
import org.mariadb.jdbc.message.client.QueryPacket;
import org.mariadb.jdbc.message.server.ErrorPacket;

/**
 * A query whose rows are passed on as the server has sent them, for {@link QueriedRow} to read. A
 * JDBC result would copy each value, and does not tell how large a row is.
 */
final class RawQuery implements ClientMessage {
  private static final byte ERROR = (byte) 0xff;
  private static final byte END = (byte) 0xfe;

  /** A row can begin like the end too, but is then at least so long. */
  private static final int FULL_PACKET = 0xffffff;

  private final Connection connection;
  private final String sql;
  private final Predicate<byte[]> rows;
  private boolean cancelled;
  private @Nullable Throwable thrown;

  private RawQuery(Connection connection, String sql, Predicate<byte[]> rows) {
    this.connection = connection;
    this.sql = sql;
    this.rows = rows;
  }

  /**
   * Text comes in its column's own character set, as it does in the log.
   *
   * @param rows must not use the session
   * @return false if {@code rows} has, which ends the query
   */
  static boolean run(MySqlDatabase session, String sql, Predicate<byte[]> rows)
      throws SQLException {
    RawQuery query = new RawQuery(session.driver(), sql, rows);
    session.execute("SET character_set_results = binary");
    try {
      query.connection.getClient().execute(query, false);
    } catch (SQLException e) {
      // If it is the connection that has failed, the next statement says so.
      if (!query.cancelled) {
        throw e;
      }
    } finally {
      session.execute("SET character_set_results = utf8mb4");
    }
    if (query.thrown != null) {
      return ExceptionUtils.<Boolean>rethrow(query.thrown);
    }
    return !query.cancelled;
  }

  @Override
  public int encode(Writer writer, Context context) throws IOException {
    return new QueryPacket(sql).encode(writer, context);
  }

  @Override
  public Completion readPacket(
      Statement statement,
      int fetchSize,
      long maxRows,
      int concurrency,
      int type,
      boolean closeOnCompletion,
      Reader reader,
      Writer writer,
      Context context,
      ExceptionFactory exceptions,
      ClosableLock lock,
      boolean trace,
      ClientMessage message,
      Consumer<String> redirect)
      throws IOException, SQLException {
    int columns = reader.readableBufFromArray(next(reader, context)).readIntLengthEncodedNotNull();
    for (int header = context.isEofDeprecated() ? 0 : -1; header < columns; header++) {
      next(reader, context);
    }
    for (byte[] row = next(reader, context);
        row[0] != END || row.length >= FULL_PACKET;
        row = next(reader, context)) {
      if (!cancelled && !pass(row)) {
        cancelled = true;
        // Otherwise all the rows that are left would have to be read.
        Utils.closeQuietly(connection::cancelCurrentQuery, "a table's query");
      }
    }
    return new Completion() {};
  }

  /** A failure waits for the result's end, so that the connection stays usable. */
  private boolean pass(byte[] row) {
    try {
      return rows.test(row);
    } catch (RuntimeException | Error e) {
      thrown = e;
      return false;
    }
  }

  private static byte[] next(Reader reader, Context context) throws IOException, SQLException {
    byte[] packet = reader.readPacket(false);
    if (packet[0] == ERROR) {
      ErrorPacket error = new ErrorPacket(reader.readableBufFromArray(packet), context);
      throw context
          .getExceptionFactory()
          .create(error.getMessage(), error.getSqlState(), error.getErrorCode());
    }
    return packet;
  }
}

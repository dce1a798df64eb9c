package dev.tidemark.dialect.mysql;

import dev.tidemark.database.ChunkReader;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import dev.tidemark.database.DatabaseTable;
import dev.tidemark.database.QualifiedName;
import dev.tidemark.database.ReadRequest;
import dev.tidemark.database.SourceColumn;
import dev.tidemark.database.SourceRow;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table in ranges of its primary key. Only the server compares keys.
 *
 * <p>While a statement reads a table, an {@code ALTER TABLE} waits for it, and the application
 * waits behind that. So a chunk is read in pages, each of which the server cuts short if it takes
 * long, and whose rows are passed on only after its transaction has ended.
 */
public final class MySqlChunks implements ChunkReader {
  /** The longest that a statement runs, or waits for a lock. */
  private static final Duration BRIEF = Duration.ofMillis(400);

  /** The errors of MySQL and MariaDB for a statement that was not brief. */
  private static final Set<Integer> OUT_OF_TIME = Set.of(1205, 1213, 1969, 3024);

  /** The table or its database was dropped. */
  private static final Set<Integer> GONE = Set.of(1049, 1146);

  private static final long MEGABYTE = 1 << 20;
  private static final long PAGE_BYTES = 8 * MEGABYTE;
  private static final long PAGE_ROWS = 100_000;
  private static final long FIRST_PAGE_ROWS = 8_192;
  private static final int CHUNKS_OF_TABLE = 32;
  private static final int CHUNKS_OF_PLAN = 8;

  private final ReadRequest request;
  private final MySqlDatabase session;

  /** The server's statistics, which can be far off. */
  private record Size(long rows, long rowBytes) {
    long chunkRows() {
      long least = Math.min(30_000, 4 * MEGABYTE / rowBytes);
      long most = Math.min(1_000_000, 128 * MEGABYTE / rowBytes);
      return Math.max(1, Math.max(least, Math.min(most, rows / CHUNKS_OF_TABLE)));
    }
  }

  /** The first rows of a query. */
  private static final class Page {
    final List<byte[]> rows = new ArrayList<>();
    long bytes;
    long nanos;

    /** Whether they are all that the query has. */
    boolean whole;

    /** The boundary at the last of them. */
    List<byte[]> last = List.of();

    boolean add(byte[] row) {
      rows.add(row);
      bytes += row.length;
      return bytes < 2 * PAGE_BYTES;
    }

    /** How many rows to ask for next, so that the page need not be cut short. */
    long nextLimit() {
      double growth = Math.min((double) PAGE_BYTES / bytes, BRIEF.toNanos() / 2.0 / nanos);
      return Math.max(1, Math.min(PAGE_ROWS, (long) (rows.size() * growth)));
    }
  }

  /** The table cannot be read as it was asked for. */
  private static final class Unreadable extends Exception {
    private static final long serialVersionUID = 1L;

    final Outcome outcome;

    Unreadable(Outcome outcome) {
      this.outcome = outcome;
    }
  }

  public MySqlChunks(DatabaseLogin login, ReadRequest request) {
    this.request = request;
    try (MySqlDatabase first = new MySqlDatabase(login)) {
      session = first.forRows(request, "READ COMMITTED");
    }
  }

  @Override
  public String logId() {
    return session.logId();
  }

  @Override
  public Optional<DatabaseTable> describe(QualifiedName table) {
    return session.tables(table::equals, request.slot()).stream().findFirst();
  }

  @Override
  public List<SourceColumn> columns(DatabaseTable table) {
    return session.row(table).columns();
  }

  @Override
  public long estimateRows(DatabaseTable table) {
    return size(table).rows();
  }

  private Size size(DatabaseTable table) {
    return session
        .query(
            "SELECT table_rows, avg_row_length FROM information_schema.tables"
                + " WHERE table_schema = ? AND table_name = ?",
            row -> new Size(row.getLong(1), Math.max(1, row.getLong(2))),
            table.name().schema(),
            table.name().table())
        .stream()
        .findFirst()
        .orElse(new Size(0, 1));
  }

  @Override
  public Optional<Plan> plan(DatabaseTable table, @Nullable String rest, long chunkRows) {
    try {
      IndexRange left = rest == null ? null : IndexRange.parse(rest);
      KeyOrder order = locked(session, table, left, "plan", found -> found);
      IndexRange all = left == null ? new IndexRange(order.id(), List.of(), List.of()) : left;
      return Optional.of(
          order.selected().isEmpty()
              ? new Plan(List.of(all.text()), null, 1, false)
              : walk(table, all, chunkRows));
    } catch (Unreadable e) {
      // To read that chunk tells the caller that the plan is of no more use.
      return e.outcome == Outcome.MOVED && rest != null
          ? Optional.of(new Plan(List.of(rest), null, 1, true))
          : Optional.empty();
    }
  }

  /** Goes along the index in strides, since a whole chunk may be too far for a brief statement. */
  private Plan walk(DatabaseTable table, IndexRange all, long chunkRows) throws Unreadable {
    long deadline = System.nanoTime() + BRIEF.toNanos();
    Size size = size(table);
    long wanted = chunkRows > 0 ? chunkRows : size.chunkRows();
    long stride = Math.max(1, Math.min(PAGE_ROWS, 2 * PAGE_BYTES / size.rowBytes()));
    List<String> chunks = new ArrayList<>();
    IndexRange left = all;
    IndexRange ahead = all;
    long passed = 0;
    boolean more = true;
    while (more && chunks.size() < CHUNKS_OF_PLAN && (chunks.isEmpty() || !isPast(deadline))) {
      long step = Math.min(stride, wanted - passed);
      IndexRange range = ahead;
      Page page =
          locked(
              session,
              table,
              range,
              "plan",
              order -> page(table, order, List.of(), range, step - 1, 1));
      if (!page.rows.isEmpty()) {
        ahead = ahead.from(page.last);
        passed += step;
      } else if (page.whole || step == 1) {
        more = false;
      } else {
        stride = Math.max(1, step / 16);
      }
      if (!more) {
        chunks.add(left.text());
      } else if (passed == wanted || (passed > 0 && isPast(deadline))) {
        chunks.add(left.upTo(ahead.after()).text());
        left = ahead;
        passed = 0;
      }
    }
    long total = Math.max(chunks.size(), size.rows() / wanted + 1);
    return new Plan(chunks, more ? left.text() : null, total, !left.after().isEmpty());
  }

  private static boolean isPast(long nanoTime) {
    return System.nanoTime() - nanoTime > 0;
  }

  @Override
  public Outcome read(DatabaseTable table, String chunk, Predicate<SourceRow> rows) {
    QueriedRow row = session.row(table);
    List<String> selected = row.selected(session.login());
    Predicate<byte[]> pass = sent -> rows.test(row.at(sent));
    try {
      IndexRange all = IndexRange.parse(chunk);
      IndexRange left = all;
      for (long next = FIRST_PAGE_ROWS; ; ) {
        IndexRange range = left;
        long limit = next;
        String purpose = range.equals(all) ? "chunk" : "next page";
        Page page =
            locked(
                session,
                table,
                range,
                purpose,
                order ->
                    order.isUnique() ? page(table, order, selected, range, 0, limit) : new Page());
        if (page.rows.isEmpty() && !page.whole) {
          return stream(table, selected, range, pass);
        }
        if (!page.rows.stream().allMatch(pass) || (page.whole && page.rows.size() < limit)) {
          return Outcome.READ;
        }
        left = left.from(page.last);
        next = page.nextLimit();
      }
    } catch (Unreadable e) {
      return e.outcome;
    }
  }

  /** Some rows of a range, with these values and then any more that a boundary needs. */
  private Page page(
      DatabaseTable table,
      KeyOrder order,
      List<String> values,
      IndexRange range,
      long skipped,
      long limit) {
    List<String> key = order.selected();
    List<String> selected = new ArrayList<>(values);
    key.stream().filter(part -> !values.contains(part)).forEach(selected::add);
    String sql = briefSelect() + order.query(selected, range) + " LIMIT " + skipped + ", " + limit;
    Page page = new Page();
    long began = System.nanoTime();
    try {
      page.whole = RawQuery.run(session, sql, page::add);
    } catch (SQLException e) {
      if (!OUT_OF_TIME.contains(e.getErrorCode())) {
        throw session.cannotRead(table, e);
      }
    }
    page.nanos = System.nanoTime() - began;
    // This does not rely on the server to say that it has cut a result short.
    page.whole &= page.nanos < BRIEF.toNanos();
    if (!page.rows.isEmpty()) {
      byte[] last = page.rows.get(page.rows.size() - 1);
      page.last = key.stream().map(part -> QueriedRow.value(last, selected.indexOf(part))).toList();
    }
    return page;
  }

  /**
   * Reads a range that cannot be had in pages. That takes one long statement on a second
   * connection, which is ended as soon as a new reader would have to wait for the table.
   */
  private Outcome stream(
      DatabaseTable table, List<String> selected, IndexRange range, Predicate<byte[]> rows)
      throws Unreadable {
    AtomicBoolean inTheWay = new AtomicBoolean();
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    try (MySqlDatabase second = session.forRows(request, "READ COMMITTED")) {
      Runnable look =
          () -> {
            if (session.hasResult(lockingQuery(table)).isEmpty() && !inTheWay.getAndSet(true)) {
              session.execute("KILL " + second.driver().getThreadId());
            }
          };
      long pause = BRIEF.toMillis() / 2;
      Future<?> looks = timer.scheduleWithFixedDelay(look, pause, pause, TimeUnit.MILLISECONDS);
      try {
        return locked(
            second,
            table,
            range,
            "rest of chunk",
            order -> {
              second.readRows(table, "SELECT " + order.query(selected, range), rows);
              return Outcome.READ;
            });
      } catch (DatabaseProblem e) {
        if (!inTheWay.get()) {
          throw e;
        }
        return Outcome.LOCKED;
      } finally {
        looks.cancel(false);
      }
    } finally {
      // The session is not free before the last look has ended.
      CompletableFuture.runAsync(timer::shutdown, timer).join();
    }
  }

  /**
   * Works in a transaction during which the table is as described, and has the range's order.
   *
   * @param purpose shows in the server's list of processes and in its logs
   */
  private <T> T locked(
      MySqlDatabase reader,
      DatabaseTable table,
      @Nullable IndexRange range,
      String purpose,
      Function<KeyOrder, T> work)
      throws Unreadable {
    reader.execute("START TRANSACTION READ ONLY");
    try (Statement statement = reader.driver().createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(lockingQuery(table) + " /* tidemark " + purpose + " */");
      List<MySqlColumn> columns = new MySqlTables(reader).columns(table.name());
      KeyOrder order = new KeyOrder(reader, table.name(), columns);
      if (range != null && !range.order().equals(order.id())) {
        throw new Unreadable(Outcome.MOVED);
      }
      if (!columns.equals(MySqlLayout.of(table).table().columns())) {
        throw new Unreadable(Outcome.ALTERED);
      }
      return work.apply(order);
    } catch (SQLException e) {
      if (OUT_OF_TIME.contains(e.getErrorCode()) || GONE.contains(e.getErrorCode())) {
        throw new Unreadable(GONE.contains(e.getErrorCode()) ? Outcome.ALTERED : Outcome.LOCKED);
      }
      throw reader.cannotRead(table, e);
    } finally {
      reader.execute("COMMIT");
    }
  }

  /** After this, nobody can alter the table until the transaction ends. */
  private String lockingQuery(DatabaseTable table) {
    return briefSelect() + "1 FROM " + table.name().inSql(session.login()) + " LIMIT 0";
  }

  /** An answer from MariaDB's cache would take no lock. */
  private String briefSelect() {
    return session.isMariaDb()
        ? "SET STATEMENT max_statement_time = "
            + BRIEF.toMillis() / 1e3
            + " FOR SELECT SQL_NO_CACHE "
        : "SELECT /*+ MAX_EXECUTION_TIME(" + BRIEF.toMillis() + ") */ ";
  }

  @Override
  public void close() {
    session.close();
  }
}

package dev.tidemark.dialect.postgres;

import dev.tidemark.database.ChunkReader;
import dev.tidemark.database.DatabaseTable;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A chunk that is a range of the primary key, for a server or a storage that cannot scan a range of
 * pages. Only the server compares keys.
 *
 * @param order the {@link PostgresKey#order} in which it is a range
 * @param after the hex digits of the spelled key before it, which are none in the first chunk
 * @param last those of its last key, which are none in the last chunk
 */
record KeyChunk(long order, String after, String last) {
  private static final String PREFIX = "keys ";
  private static final HexFormat HEX = HexFormat.of();
  private static final Duration PLANNING = Duration.ofMillis(500);
  private static final int MOST_IN_PLAN = 256;
  private static final int FIRST_ROWS = 256;

  static boolean isOne(String chunk) {
    return chunk.startsWith(PREFIX);
  }

  static KeyChunk ofChunk(String chunk) {
    List<String> parts = List.of(chunk.split(" ", -1));
    return new KeyChunk(Long.parseLong(parts.get(1)), parts.get(2), parts.get(3));
  }

  private String text() {
    return PREFIX + order + " " + after + " " + last;
  }

  /**
   * Walks along the index for a while. What it has not reached is the plan's rest.
   *
   * @param row one of the key's columns alone
   * @return empty if the table no longer has that key
   */
  static Optional<ChunkReader.Plan> plan(
      PostgresDatabase database,
      DatabaseTable table,
      TextRow row,
      @Nullable String rest,
      long rows,
      long total)
      throws SQLException {
    PostgresKey key = new PostgresKey(database, table);
    if (!key.isAsDescribed()) {
      return Optional.empty();
    }
    KeyChunk left = rest == null ? new KeyChunk(key.order(), "", "") : ofChunk(rest);
    String select =
        table.key().stream()
            .map(column -> "t." + database.login().quote(column))
            .collect(Collectors.joining(", ", "SELECT ", " FROM "));
    List<String> chunks = new ArrayList<>();
    Batches batches = new Batches(database, FIRST_ROWS);
    long deadline = System.nanoTime() + PLANNING.toNanos();
    byte[] at = HEX.parseHex(left.after);
    long wanted = rows;
    // If the order has changed, whoever reads the rest will say so.
    while (left.order == key.order()) {
      long size = batches.nextSize(wanted);
      Optional<List<byte[]>> found =
          batches.fetch(select + key.rowsAfter(at) + " LIMIT 1 OFFSET " + (size - 1));
      if (found.isEmpty()) {
        continue;
      }
      if (found.get().isEmpty()) {
        break;
      }
      row.readCopied(found.get().get(0));
      at = row.spell(table.key());
      wanted -= size;
      boolean isLate = System.nanoTime() - deadline > 0;
      if (wanted == 0 || (isLate && chunks.isEmpty())) {
        chunks.add(new KeyChunk(left.order, left.after, HEX.formatHex(at)).text());
        left = new KeyChunk(left.order, HEX.formatHex(at), "");
        wanted = rows;
      }
      if (isLate || chunks.size() == MOST_IN_PLAN) {
        return Optional.of(new ChunkReader.Plan(chunks, left.text(), total, true));
      }
    }
    chunks.add(left.text());
    return Optional.of(
        new ChunkReader.Plan(chunks, null, rest == null ? chunks.size() : total, true));
  }

  ChunkScan scan(PostgresDatabase database, DatabaseTable table) {
    return new Scan(database, table, this);
  }

  private static final class Scan implements ChunkScan {
    private final PostgresDatabase database;
    private final DatabaseTable table;
    private final KeyChunk range;
    private final PostgresKey key;
    private final long storage;
    private byte[] after;
    private boolean hasEnded;

    Scan(PostgresDatabase database, DatabaseTable table, KeyChunk range) {
      this.database = database;
      this.table = table;
      this.range = range;
      key = new PostgresKey(database, table);
      storage = storage();
      after = HEX.parseHex(range.after);
    }

    @Override
    public long firstSize() {
      return FIRST_ROWS;
    }

    @Override
    public long left() {
      return hasEnded ? 0 : Long.MAX_VALUE;
    }

    @Override
    public String rows(long size) {
      return key.rowsBetween(after, HEX.parseHex(range.last), size);
    }

    @Override
    public void advance(long size, int found, TextRow last) {
      hasEnded = found < size;
      if (!hasEnded) {
        after = last.spell(table.key());
      }
    }

    /** A rewrite leaves the range as it is, but hides the rows from a batch that waited for it. */
    @Override
    public ChunkReader.Outcome check() {
      if (!key.isAsDescribed() || storage() != storage) {
        return ChunkReader.Outcome.ALTERED;
      }
      return key.order() == range.order ? ChunkReader.Outcome.READ : ChunkReader.Outcome.MOVED;
    }

    private long storage() {
      return Leaf.storageOf(table, Leaf.under(database, Publishing.of(table).oid()));
    }
  }
}

package dev.tidemark.audit.verify;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.common.SpillSort;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.print.Figures;
import dev.tidemark.table.Lake;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.Consumer;
import org.apache.iceberg.Table;
import org.jspecify.annotations.Nullable;

/**
 * Compares a table with its source database. The two cannot be read at one instant, so a key that
 * differs is only a suspect: it is a difference if the source still holds the same row after the
 * table has caught up.
 */
final class DatabaseCheck {
  private static final int FILTER_BITS = 1 << 24;

  private final Table table;
  private final SourceDatabase source;
  private final Findings findings;
  private final SourceDatabase.Plan plan;
  private final ComparedColumns shape;

  /** The keys that differed, each with what the source held for it. */
  private static final class Suspects implements AutoCloseable {
    final SpillSort rows = new SpillSort();

    /** Spares sorting most other rows on the next reading. */
    final BitSet filter = new BitSet();

    final Fixes.ReadAt readAt;
    long count;

    Suspects(Fixes.ReadAt readAt) {
      this.readAt = readAt;
    }

    void add(byte[] key, Cursor.Rows source) {
      rows.add(key, Trees.pack(source));
      filter.set(bit(key));
      count++;
    }

    static int bit(byte[] key) {
      return Math.floorMod(Arrays.hashCode(key), FILTER_BITS);
    }

    @Override
    public void close() {
      rows.close();
    }
  }

  DatabaseCheck(Table table, Mirror mirror, SourceDatabase source, Findings findings) {
    this.table = table;
    this.source = source;
    this.findings = findings;
    this.plan = source.plan(table, ComparedColumns.of(table, mirror), findings);
    this.shape = plan.shape();
  }

  void run(CatchUp catchUp, Consumer<String> progress) {
    boolean patient = catchUp.isPossible();
    Suspects suspects = compare(null, !patient, patient);
    try {
      while (suspects.count > 0) {
        progress.accept(
            "Waiting for the table to catch up, to look again at "
                + Figures.count(suspects.count, "key")
                + ".");
        boolean caughtUp = catchUp.await(suspects.readAt);
        try (Suspects earlier = suspects) {
          suspects = compare(earlier, caughtUp, caughtUp && catchUp.hasTimeLeft());
        }
        if (findings.count(Findings.Kind.LAGGING) > 0) {
          findings.notes.add(
              caughtUp
                  ? "The lagging keys kept changing in the source. Try again, or with a longer"
                      + " --wait."
                  : "The table is behind and did not catch up, so the lagging keys may hide real"
                      + " differences. See 'tidemark status --table "
                      + Lake.nameOf(table)
                      + "', or give a longer --wait.");
        }
      }
    } finally {
      suspects.close();
    }
    if (!patient && findings.differsInRows()) {
      findings.notes.add(
          "Differences were not looked at twice, so changes still on their way count as such. With"
              + " a running writer or --bootstrap-servers, and a --wait, they are told apart.");
    }
  }

  /**
   * Reads both sides once.
   *
   * @param earlier the keys to look at, or null for all
   * @param settled whether the table holds all that the source did at the earlier reading
   * @param again whether a key that is still in doubt gets another look
   */
  private Suspects compare(@Nullable Suspects earlier, boolean settled, boolean again) {
    try (SpillSort wanted = new SpillSort();
        SpillSort held = new SpillSort()) {
      // The table goes first, so it holds no change that this reading of the source lacks.
      TableRows.read(table, shape, findings, row -> keep(row, earlier, held));
      findings.sourceRows = 0;
      Fixes.ReadAt readAt =
          source.read(
              plan,
              table,
              row -> {
                findings.sourceRows++;
                keep(row, earlier, wanted);
              });
      Suspects next = new Suspects(readAt);
      Cursor sourceRows = new Cursor(wanted);
      Cursor tableRows = new Cursor(held);
      Cursor[] keys =
          earlier == null
              ? new Cursor[] {sourceRows, tableRows}
              : new Cursor[] {new Cursor(earlier.rows)};
      for (byte[] key = Cursor.lowest(keys); key != null; key = Cursor.lowest(keys)) {
        Cursor.Rows now = sourceRows.rows(key);
        Cursor.Rows inTable = tableRows.rows(key);
        Cursor.Rows[] before = {now};
        if (earlier != null) {
          keys[0].take(key, bytes -> before[0] = Trees.unpack(bytes, Cursor.Rows.class));
        }
        Findings.Kind kind = Findings.judge(shape, now, inTable);
        if (kind == null || Findings.judge(shape, before[0], inTable) == null) {
          continue;
        }
        if (kind == Findings.Kind.REPEATED || (settled && before[0].equals(now))) {
          findings.add(kind, shape, now, inTable, readAt);
        } else if (again) {
          next.add(key, now);
        } else {
          findings.add(Findings.Kind.LAGGING, shape, now, inTable, null);
        }
      }
      return next;
    }
  }

  private void keep(ObjectNode row, @Nullable Suspects only, SpillSort into) {
    byte[] key = shape.keyBytes(row);
    if (only == null || only.filter.get(Suspects.bit(key))) {
      into.add(key, Trees.pack(row));
    }
  }
}

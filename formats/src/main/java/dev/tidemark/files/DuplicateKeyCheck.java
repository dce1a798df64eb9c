package dev.tidemark.files;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.index.KeyState;
import java.io.IOException;
import java.util.Locale;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a key that would fold distinct rows together. Keys are compared as they will be stored.
 */
final class DuplicateKeyCheck {
  private static final int INSERTED = 1;
  private static final int UNSAID = 2;

  /** The rows that a search has found. */
  private record Found(RawRow first, long count) {}

  private DuplicateKeyCheck() {}

  static void refuseRepeats(PlainRows file, boolean tableExists) throws IOException {
    Found repeats = search(file, DuplicateKeyCheck::repeats);
    if (repeats != null) {
      throw refusal(file, repeats.first, repeats.count, tableExists);
    }
  }

  /**
   * Refuses to number rows that update or delete a row of the same file, or of a table that is not
   * there to be looked at. They would get numbers of their own, and so name other rows.
   */
  static void refuseHistory(PlainRows file, String numbered, boolean noTable) throws IOException {
    Found changes = search(file, (op, state) -> changesUnknownRow(op, state, noTable));
    if (changes != null) {
      throw new Refusal(
          "line "
              + changes.first.line()
              + " updates or deletes a row, and --number-lines cannot tell which one. Add the"
              + " column "
              + numbered
              + " to the file, and leave that option out.");
    }
  }

  /** {@code wanted} is given each row's op, and what it has noted for the row's key so far. */
  private static @Nullable Found search(PlainRows file, BiPredicate<Op, KeyState> wanted)
      throws IOException {
    RawRow first = null;
    long count = 0;
    try (RowKeys seen = new RowKeys(file);
        RawRows rows = file.source().open()) {
      for (RawRow row = rows.next(); row != null; row = rows.next()) {
        try {
          if (row.problem() == null && wanted.test(file.op(row), seen.find(row)) && count++ == 0) {
            first = row;
          }
        } catch (BadRecordException e) {
          // The row will be rejected, so it changes nothing.
        }
      }
    }
    return first == null ? null : new Found(first, count);
  }

  private static boolean changesUnknownRow(Op op, KeyState state, boolean noTable) {
    if (op == Op.INSERT) {
      state.setReference(INSERTED);
    }
    return (op == Op.UPDATE || op == Op.DELETE) && (noTable || state.reference() == INSERTED);
  }

  /** Rows that say what they do are a history, in which only a second insert is a repeat. */
  private static boolean repeats(Op op, KeyState state) {
    long before = state.reference();
    int bit = op == Op.INSERT ? INSERTED : op == Op.UNSAID ? UNSAID : 0;
    state.setReference(op == Op.DELETE ? 0 : before | bit);
    return (before & bit) != 0;
  }

  private static Refusal refusal(PlainRows file, RawRow first, long repeats, boolean tableExists) {
    String key = String.join(",", file.key());
    String example =
        file.keyColumns().stream()
            .map(column -> Refusal.quote(first.trimmed(column.position())))
            .collect(Collectors.joining(", "));
    String counter = Names.find("LineNo", file.source().names()) == null ? "LineNo" : "RowNo";
    return new Refusal(
        String.format(
            Locale.ROOT,
            "the key %s repeats, so %,d of %,d rows would replace an earlier one (first %s on line"
                + " %d). To keep every row, give %sa key that is unique, or --key %s,%s"
                + " --number-lines %s. To keep only the last row of each key, give --repeated-keys"
                + " last.",
            key,
            repeats,
            file.records(),
            example,
            first.line(),
            tableExists ? "another --table and " : "",
            key,
            counter,
            counter));
  }
}

package dev.tidemark.dialect.mysql;

import static dev.tidemark.dialect.mysql.BinlogBytes.block;
import static dev.tidemark.dialect.mysql.BinlogBytes.packed;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.database.QualifiedName;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The event that says, before a statement's rows, how a table's columns are stored.
 *
 * @param names empty unless the server has {@code binlog_row_metadata=FULL}
 * @param labels likewise those of each enum and set, by the column's place
 */
record TableMap(List<BinlogColumn> columns, List<String> names, Map<Integer, List<byte[]>> labels) {
  private static final int NAMES = 4;
  private static final int SET_LABELS = 5;
  private static final int ENUM_LABELS = 6;

  /** Reads the first part, after the table's number and the flags. */
  static QualifiedName readName(ByteBuffer event) {
    return new QualifiedName(readPart(event), readPart(event));
  }

  private static String readPart(ByteBuffer event) {
    int length = event.get() & 0xff;
    return new String(BinlogBytes.under(event), BinlogBytes.skip(event, length + 1), length, UTF_8);
  }

  /** Reads the rest. Throws if it has a type that is not known. */
  static TableMap read(ByteBuffer event, List<MySqlColumn> described) {
    byte[] types = block(event);
    ByteBuffer metadata = ByteBuffer.wrap(block(event));
    TableMap map = new TableMap(new ArrayList<>(), new ArrayList<>(), new HashMap<>());
    for (int i = 0; i < types.length; i++) {
      map.columns.add(
          new BinlogColumn(
              types[i] & 0xff, metadata, i < described.size() ? described.get(i) : null));
    }
    // Which columns allow null.
    BinlogBytes.skip(event, (types.length + 7) / 8);
    while (event.hasRemaining()) {
      int field = event.get();
      ByteBuffer value = ByteBuffer.wrap(block(event));
      if (field == NAMES) {
        while (value.hasRemaining()) {
          map.names.add(new String(block(value), UTF_8));
        }
      } else if (field == SET_LABELS || field == ENUM_LABELS) {
        map.readLabels(value, field == SET_LABELS ? BinlogColumn.SET : BinlogColumn.ENUM);
      }
    }
    return map;
  }

  private void readLabels(ByteBuffer value, int type) {
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).type == type) {
        List<byte[]> own = new ArrayList<>();
        for (long left = packed(value); left > 0; left--) {
          own.add(block(value));
        }
        labels.put(i, own);
      }
    }
  }

  /** Whether these are its first columns. Any that the server hides come after them. */
  boolean beginsWith(List<MySqlColumn> described) {
    return columns.size() >= described.size()
        && IntStream.range(0, described.size())
            .allMatch(
                i ->
                    columns.get(i).fits(described.get(i))
                        && (names.isEmpty()
                            || names.get(i).equalsIgnoreCase(described.get(i).name())));
  }
}

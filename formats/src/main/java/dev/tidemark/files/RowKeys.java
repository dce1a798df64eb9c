package dev.tidemark.files;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Limits;
import dev.tidemark.event.TypedTape;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.Closeable;
import java.util.List;

/** A number for each key of a file's rows. Keys are compared as they will be stored. */
final class RowKeys implements Closeable {
  private final List<Column> columns;
  private final KeyIndex index = new KeyIndex();
  private final TypedTape tape = new TypedTape();
  private final ByteWriter values = new ByteWriter();

  /** Leaves out the column of {@code --number-lines}. */
  RowKeys(PlainRows file) {
    columns = file.keyColumns().stream().filter(Column::isInFile).toList();
  }

  /** Its {@code reference} is the number, at first 0. */
  KeyState find(RawRow row) {
    int key = write(tape.clear(), columns, row, 0);
    values.clear();
    for (int name = tape.first(key); name < tape.next(key); name = tape.nextName(name)) {
      values.writeBlock(tape.utf8(tape.valueOf(name)));
    }
    return index.find(values.view());
  }

  /** Counts the row among those of its key. */
  long count(RawRow row) {
    KeyState state = find(row);
    state.setReference(state.reference() + 1);
    return state.reference();
  }

  /** Writes an object of these columns, and returns it. */
  static int write(TypedTape out, List<Column> key, RawRow row, long lineNumber) {
    int object = out.beginObject();
    long characters = 0;
    for (Column column : key) {
      Cell cell = column.cellOf(row, lineNumber);
      if (cell == null || cell.isBlank()) {
        throw new BadRecordException("Key column " + column.name() + " is empty.");
      }
      Values.write(out.name(column.name()), column, cell);
      characters += column.name().length() + cell.text().length() + 10;
    }
    out.close(object);
    // The limit is on the key's JSON, where a character takes up to six bytes.
    if (characters * 6 > Limits.KEY_BYTES && out.json(object).length - 2 > Limits.KEY_BYTES) {
      throw new BadRecordException("The key is longer than " + (Limits.KEY_BYTES >> 10) + " KiB.");
    }
    return object;
  }

  @Override
  public void close() {
    index.close();
  }
}

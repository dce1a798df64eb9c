package dev.tidemark.write;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.table.Companions;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.Test;

class RowDataReaderTest {
  @Test
  void aMapThatHasAKeyTwiceKeepsItsLastValue() {
    Schema schema =
        new Schema(
            NestedField.optional(
                1,
                "labels",
                Types.MapType.ofOptional(3, 4, Types.StringType.get(), Types.StringType.get())),
            NestedField.optional(2, Companions.VERSION_COLUMN, Types.BinaryType.get()));
    ByteWriter entries = new ByteWriter();
    Stream.of("a", "first", "a", "last")
        .forEach(text -> Cells.writeBlock(entries, text.getBytes(UTF_8)));
    ByteWriter row = new ByteWriter();
    row.writeUnsigned(1);
    Cells.writeBlock(row, entries.toBytes());

    var map = new RowDataReader(schema).row(row.view(), Change.NOTHING).getMap(0);

    assertThat(map.size()).isEqualTo(1);
    assertThat(map.valueArray().getString(0)).hasToString("last");
  }
}

package dev.tidemark.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Arrays;
import org.apache.iceberg.Schema;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.Test;

/** What a column keeps on the heap while it waits for the end of its row group. */
class ChunkWriterTest {
  private static ColumnDescriptor column(Type type) {
    return ParquetSchemaUtil.convert(new Schema(NestedField.optional(1, "value", type)), "table")
        .getColumns()
        .get(0);
  }

  @Test
  void theBoundsOfAPageAreShortHoweverLongItsValuesAre() {
    ColumnDescriptor column = column(Types.StringType.get());
    String value = "é".repeat(500_000);
    byte[] text = value.getBytes(UTF_8);
    PlainValues values = PlainValues.ofText(value);

    Statistics<?> page = new ColumnStatistics(column).ofPage(values, null, 1, 2);

    assertThat(page.getMinBytes().length + page.getMaxBytes().length).isLessThan(20_000);
    assertThat(Arrays.compareUnsigned(page.getMinBytes(), text)).isNegative();
    assertThat(Arrays.compareUnsigned(page.getMaxBytes(), text)).isPositive();
    assertThat(page.getNumNulls()).isEqualTo(2);
  }

  @Test
  void aColumnOfNullsHoldsNextToNothingWhileOthersAreCopied() throws IOException {
    ColumnDescriptor column = column(Types.IntegerType.get());
    ChunkWriter chunk = new ChunkWriter(column, new ColumnStatistics(column), 1);
    for (int row = 0; row < 39_000; row++) {
      chunk.begin(0, 0);
    }
    assertThat(chunk.bytes()).isGreaterThan(100_000);

    chunk.pause();

    assertThat(chunk.bytes()).isLessThan(1_000);
  }
}

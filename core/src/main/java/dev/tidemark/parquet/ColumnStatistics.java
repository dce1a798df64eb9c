package dev.tidemark.parquet;

import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.iceberg.FieldMetrics;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.BinaryStatistics;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.iceberg.shaded.org.apache.parquet.internal.column.columnindex.BinaryTruncator;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;
import org.jspecify.annotations.Nullable;

/** One column's bounds and counts: each page's for Parquet, and the whole file's for Iceberg. */
final class ColumnStatistics {
  /**
   * Parquet stores no bounds of this length, and Iceberg by default only their first 16 characters.
   */
  private static final int LONGEST_BOUND = 5_000;

  private final ColumnDescriptor column;
  private final PrimitiveTypeName type;
  private long valueCount;
  private long nullCount;
  private long nanCount;
  private double lowest = Double.POSITIVE_INFINITY;
  private double highest = Double.NEGATIVE_INFINITY;

  ColumnStatistics(ColumnDescriptor column) {
    this.column = column;
    this.type = column.getPrimitiveType().getPrimitiveTypeName();
  }

  /**
   * Takes a page's values. {@code ids} says which of {@code values} those are, or is null for all.
   */
  Statistics<?> ofPage(PlainValues values, int @Nullable [] ids, int count, int nulls) {
    Statistics<?> page = Statistics.createStats(column.getPrimitiveType());
    page.incrementNumNulls(nulls);
    valueCount += count + nulls;
    nullCount += nulls;
    boolean[] seen = new boolean[values.size()];
    for (int i = 0; i < count; i++) {
      int index = ids == null ? i : ids[i];
      // Each NaN is counted, so no float can be skipped.
      if (!seen[index] || isFloating()) {
        seen[index] = true;
        add(page, values, index);
      }
    }
    return page instanceof BinaryStatistics bounds && count > 0 ? shortened(bounds) : page;
  }

  /** The bounds of every page wait on the heap for the end of the row group. */
  private Statistics<?> shortened(BinaryStatistics bounds) {
    BinaryTruncator truncator = BinaryTruncator.getTruncator(column.getPrimitiveType());
    return Statistics.getBuilderForReading(column.getPrimitiveType())
        .withMin(truncator.truncateMin(bounds.genericGetMin(), LONGEST_BOUND).getBytes())
        .withMax(truncator.truncateMax(bounds.genericGetMax(), LONGEST_BOUND).getBytes())
        .withNumNulls(bounds.getNumNulls())
        .build();
  }

  private void add(Statistics<?> page, PlainValues values, int index) {
    switch (type) {
      case BOOLEAN -> page.updateStats(values.booleanAt(index));
      case INT32 -> page.updateStats(values.intAt(index));
      case INT64 -> page.updateStats(values.longAt(index));
      case FLOAT -> page.updateStats((float) count(Float.intBitsToFloat(values.intAt(index))));
      case DOUBLE -> page.updateStats(count(Double.longBitsToDouble(values.longAt(index))));
      case BINARY -> page.updateStats(values.binaryAt(index, Integer.BYTES));
      case INT96, FIXED_LEN_BYTE_ARRAY -> page.updateStats(values.binaryAt(index, 0));
    }
  }

  private double count(double value) {
    if (Double.isNaN(value)) {
      nanCount++;
    } else {
      lowest = Math.min(lowest, value);
      highest = Math.max(highest, value);
    }
    return value;
  }

  /** Whether another file's footer says all that is needed of this chunk of the column. */
  boolean followFrom(ColumnChunkMetaData chunk) {
    Statistics<?> said = chunk.getStatistics();
    return !isFloating()
        && Arrays.equals(chunk.getPath().toArray(), column.getPath())
        && said.isNumNullsSet()
        && (said.hasNonNullValue() || said.getNumNulls() == chunk.getValueCount());
  }

  private boolean isFloating() {
    return type == PrimitiveTypeName.FLOAT || type == PrimitiveTypeName.DOUBLE;
  }

  /** Iceberg's bounds leave NaN out. Those of the other types it takes from the file's footer. */
  Stream<FieldMetrics<?>> beyondFooter() {
    return !isFloating()
        ? Stream.empty()
        : Stream.of(
            new FieldMetrics<>(
                column.getPrimitiveType().getId().intValue(),
                valueCount,
                nullCount,
                nanCount,
                bound(lowest),
                bound(highest)));
  }

  private @Nullable Object bound(double value) {
    return lowest > highest
        ? null
        : type == PrimitiveTypeName.FLOAT ? (Object) (float) value : (Object) value;
  }
}

package dev.tidemark.parquet;

import com.github.luben.zstd.Zstd;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesUtils;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.HeapByteBufferAllocator;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.Encoding;
import org.apache.iceberg.shaded.org.apache.parquet.column.ParquetProperties;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.DictionaryPage;
import org.apache.iceberg.shaded.org.apache.parquet.column.statistics.Statistics;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.rle.RunLengthBitPackingHybridEncoder;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.ParquetFileWriter;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.iceberg.shaded.org.apache.parquet.schema.PrimitiveType.PrimitiveTypeName;

/**
 * One column of one row group, in the pages and encodings that Parquet's own writer would choose by
 * default. The pages wait here, compressed, until the row group ends.
 */
@SuppressWarnings("deprecation") // PLAIN_DICTIONARY is the name that version 1 pages use.
final class ChunkWriter {
  /** In place of a value's number in the dictionary. */
  static final int UNKNOWN = -1;

  /** Fewer values than this wait for more, since they would make a poor page. */
  private static final int FEW_VALUES = 2_000;

  private final ColumnDescriptor column;
  private final ColumnStatistics statistics;
  private final int compressionLevel;
  private final boolean repeats;
  private final List<Page> pages = new ArrayList<>();
  private PlainValues plain = new PlainValues();
  private final IntList repetitions = new IntList();
  private final IntList definitions = new IntList();
  private final IntList ids = new IntList();
  private ValueDictionary dictionary = new ValueDictionary();
  private boolean usesDictionary;
  private int pageRows;
  private int pageValues;
  private long pagePlainBytes;
  private long heldBytes;

  private record Page(
      int values,
      int rows,
      int size,
      BytesInput compressed,
      Statistics<?> statistics,
      Encoding encoding) {}

  private static final class IntList {
    int[] items = new int[16];
    int size;

    void add(int item) {
      if (size == items.length) {
        items = Arrays.copyOf(items, 2 * size);
      }
      items[size++] = item;
    }

    void trim() {
      items = Arrays.copyOf(items, size + 1);
    }

    /** Returns the items in Parquet's hybrid of runs and packed bits, and forgets them. */
    BytesInput drain(int bitWidth) throws IOException {
      RunLengthBitPackingHybridEncoder out =
          new RunLengthBitPackingHybridEncoder(
              bitWidth, 64, ParquetProperties.DEFAULT_PAGE_SIZE, new HeapByteBufferAllocator());
      for (int i = 0; i < size; i++) {
        out.writeInt(items[i]);
      }
      size = 0;
      return out.toBytes();
    }
  }

  ChunkWriter(ColumnDescriptor column, ColumnStatistics statistics, int compressionLevel) {
    this.column = column;
    this.statistics = statistics;
    this.compressionLevel = compressionLevel;
    this.repeats = column.getMaxRepetitionLevel() > 0;
    PrimitiveTypeName type = column.getPrimitiveType().getPrimitiveTypeName();
    this.usesDictionary =
        type != PrimitiveTypeName.BOOLEAN && type != PrimitiveTypeName.FIXED_LEN_BYTE_ARRAY;
  }

  /** For a column that is known to repeat no value. It must come before the first. */
  void skipDictionary() {
    usesDictionary = false;
  }

  /** Starts a value or a null. At the highest definition level, {@link #add} must follow. */
  void begin(int repetition, int definition) throws IOException {
    if (repetition == 0) {
      if (pageRows == ParquetProperties.DEFAULT_PAGE_ROW_COUNT_LIMIT
          || pagePlainBytes + pageValues >= ParquetProperties.DEFAULT_PAGE_SIZE) {
        endPage();
      }
      pageRows++;
    }
    pageValues++;
    if (repeats) {
      repetitions.add(repetition);
    }
    definitions.add(definition);
  }

  /**
   * Takes a value.
   *
   * @param id what this call returned for the same value before, or else {@link #UNKNOWN}
   */
  int add(PlainValues from, int index, int id) {
    pagePlainBytes += from.length(index);
    if (!usesDictionary) {
      plain.add(from, index);
      return UNKNOWN;
    }
    int known = id == UNKNOWN ? dictionary.idOf(from, index) : id;
    ids.add(known);
    return known;
  }

  /**
   * In place of {@link #add}, for all of the chunk's values or for none. They are looked up when
   * the page ends, so that one column's dictionary at a time is in the processor's cache.
   */
  void addForLater(PlainValues from, int index) {
    pagePlainBytes += from.length(index);
    plain.add(from, index);
  }

  private void endPage() throws IOException {
    if (usesDictionary) {
      for (int i = 0; i < plain.size(); i++) {
        ids.add(dictionary.idOf(plain, i));
      }
      plain.clear();
    }
    int bitWidth =
        Math.max(1, BytesUtils.getWidthFromMaxInt(Math.max(0, dictionary.values.size() - 1)));
    if (usesDictionary
        && pages.isEmpty()
        && dictionary.values.byteCount() + (long) ids.size * bitWidth / Byte.SIZE
            >= pagePlainBytes) {
      for (int i = 0; i < ids.size; i++) {
        plain.add(dictionary.values, ids.items[i]);
      }
      ids.size = 0;
      dictionary = new ValueDictionary();
      usesDictionary = false;
    }
    Statistics<?> bounds =
        usesDictionary
            ? statistics.ofPage(dictionary.values, ids.items, ids.size, pageValues - ids.size)
            : statistics.ofPage(plain, null, plain.size(), pageValues - plain.size());
    BytesInput content =
        BytesInput.concat(
            levels(repetitions, column.getMaxRepetitionLevel()),
            levels(definitions, column.getMaxDefinitionLevel()),
            usesDictionary
                ? BytesInput.concat(
                    BytesInput.from(new byte[] {(byte) bitWidth}), ids.drain(bitWidth))
                : plain.encode(column));
    pages.add(
        new Page(
            pageValues,
            pageRows,
            Math.toIntExact(content.size()),
            compress(content),
            bounds,
            usesDictionary ? Encoding.PLAIN_DICTIONARY : Encoding.PLAIN));
    heldBytes +=
        bounds.hasNonNullValue() ? bounds.getMinBytes().length + bounds.getMaxBytes().length : 0;
    usesDictionary &=
        dictionary.values.byteCount() < ParquetProperties.DEFAULT_DICTIONARY_PAGE_SIZE;
    plain.clear();
    pageRows = 0;
    pageValues = 0;
    pagePlainBytes = 0;
  }

  private static BytesInput levels(IntList levels, int highest) throws IOException {
    if (highest == 0) {
      levels.size = 0;
      return BytesInput.empty();
    }
    BytesInput encoded = levels.drain(BytesUtils.getWidthFromMaxInt(highest));
    return BytesInput.concat(BytesInput.fromInt((int) encoded.size()), encoded);
  }

  private BytesInput compress(BytesInput content) throws IOException {
    byte[] compressed = Zstd.compress(content.toByteArray(), compressionLevel);
    heldBytes += compressed.length;
    return BytesInput.from(compressed);
  }

  /**
   * Gives back the buffers of the open page, of which a wide table would otherwise hold too many.
   */
  void pause() throws IOException {
    if (pageValues >= FEW_VALUES) {
      endPage();
    }
    PlainValues rest = new PlainValues();
    for (int i = 0; i < plain.size(); i++) {
      rest.add(plain, i);
    }
    plain = rest;
    List.of(repetitions, definitions, ids).forEach(IntList::trim);
  }

  /** About how much of the heap it takes. */
  long bytes() {
    return heldBytes
        + plain.heldBytes()
        + dictionary.heldBytes()
        + (long) Integer.BYTES
            * (repetitions.items.length + definitions.items.length + ids.items.length);
  }

  /** The chunk must hold a row, and takes none afterwards. */
  void writeTo(ParquetFileWriter file) throws IOException {
    if (pageValues > 0) {
      endPage();
    }
    file.startColumn(
        column, pages.stream().mapToLong(Page::values).sum(), CompressionCodecName.ZSTD);
    PlainValues entries = dictionary.values;
    if (entries.size() > 0) {
      file.writeDictionaryPage(
          new DictionaryPage(
              compress(entries.encode(column)),
              entries.byteCount(),
              entries.size(),
              Encoding.PLAIN_DICTIONARY));
    }
    for (Page page : pages) {
      file.writeDataPage(
          page.values(),
          page.size(),
          page.compressed(),
          page.statistics(),
          page.rows(),
          Encoding.RLE,
          Encoding.RLE,
          page.encoding());
    }
    file.endColumn();
  }
}

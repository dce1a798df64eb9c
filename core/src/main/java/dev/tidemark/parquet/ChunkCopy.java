package dev.tidemark.parquet;

import dev.tidemark.common.Pause;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Set;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.ByteBufferInputStream;
import org.apache.iceberg.shaded.org.apache.parquet.bytes.BytesInput;
import org.apache.iceberg.shaded.org.apache.parquet.column.ColumnDescriptor;
import org.apache.iceberg.shaded.org.apache.parquet.column.Encoding;
import org.apache.iceberg.shaded.org.apache.parquet.column.EncodingStats;
import org.apache.iceberg.shaded.org.apache.parquet.column.ValuesType;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.DataPage;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.DataPageV1;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.DictionaryPage;
import org.apache.iceberg.shaded.org.apache.parquet.column.page.PageReader;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.ValuesReader;
import org.apache.iceberg.shaded.org.apache.parquet.column.values.rle.RunLengthBitPackingHybridDecoder;
import org.apache.iceberg.shaded.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;

/**
 * Copies one column of one row group, less some rows. A dictionary entry is looked up only once.
 */
@SuppressWarnings("deprecation") // PLAIN_DICTIONARY is the name that version 1 pages use.
final class ChunkCopy {
  private static final Set<Encoding> ENCODINGS =
      Set.of(Encoding.PLAIN, Encoding.PLAIN_DICTIONARY, Encoding.RLE_DICTIONARY);

  private final ColumnDescriptor column;
  private final PageReader pages;
  private final BitSet dropped;
  private final ChunkWriter out;
  private final PlainValues dictionary;

  /** For each entry of the dictionary, its number in the writer's. */
  private final int[] newIds;

  private int row = -1;

  /** The {@code dropped} positions count from the start of the row group. */
  ChunkCopy(ColumnDescriptor column, PageReader pages, BitSet dropped, ChunkWriter out)
      throws IOException {
    this.column = column;
    this.pages = pages;
    this.dropped = dropped;
    this.out = out;
    DictionaryPage entries = pages.readDictionaryPage();
    this.dictionary =
        entries == null
            ? new PlainValues()
            : PlainValues.of(column, entries.getBytes().toByteArray());
    this.newIds = new int[dictionary.size()];
    Arrays.fill(newIds, ChunkWriter.UNKNOWN);
  }

  static boolean canRead(ColumnChunkMetaData chunk) {
    EncodingStats used = chunk.getEncodingStats();
    return used != null && !used.usesV2Pages() && ENCODINGS.containsAll(used.getDataEncodings());
  }

  /** Returns how many rows it has read. */
  int run() throws IOException {
    for (DataPage page = pages.readPage(); page != null; page = pages.readPage()) {
      Pause.stopIfInterrupted();
      copy((DataPageV1) page);
    }
    out.pause();
    return row + 1;
  }

  private void copy(DataPageV1 page) throws IOException {
    int count = page.getValueCount();
    ByteBufferInputStream in =
        ByteBufferInputStream.wrap(ByteBuffer.wrap(page.getBytes().toByteArray()));
    int[] repetitions = levels(page.getRlEncoding(), ValuesType.REPETITION_LEVEL, count, in);
    int[] definitions = levels(page.getDlEncoding(), ValuesType.DEFINITION_LEVEL, count, in);
    // A page of nulls may end here, without even the width of its ids.
    RunLengthBitPackingHybridDecoder ids =
        page.getValueEncoding().usesDictionary() && in.available() > 0
            ? new RunLengthBitPackingHybridDecoder(in.read(), in)
            : null;
    PlainValues values =
        ids != null
            ? dictionary
            : PlainValues.of(column, BytesInput.from(in.remainingBuffers()).toByteArray());
    int defined = column.getMaxDefinitionLevel();
    int next = 0;
    for (int i = 0; i < count; i++) {
      row += repetitions[i] == 0 ? 1 : 0;
      int index = definitions[i] < defined ? -1 : ids == null ? next++ : ids.readInt();
      if (!dropped.get(row)) {
        out.begin(repetitions[i], definitions[i]);
        if (index >= 0 && ids != null) {
          newIds[index] = out.add(values, index, newIds[index]);
        } else if (index >= 0) {
          out.add(values, index, ChunkWriter.UNKNOWN);
        }
      }
    }
  }

  private int[] levels(Encoding encoding, ValuesType kind, int count, ByteBufferInputStream in)
      throws IOException {
    int[] levels = new int[count];
    int highest =
        kind == ValuesType.REPETITION_LEVEL
            ? column.getMaxRepetitionLevel()
            : column.getMaxDefinitionLevel();
    if (highest > 0) {
      ValuesReader reader = encoding.getValuesReader(column, kind);
      reader.initFromPage(count, in);
      for (int i = 0; i < count; i++) {
        levels[i] = reader.readInteger();
      }
    }
    return levels;
  }
}

package dev.tidemark.load;

import com.github.luben.zstd.Zstd;
import dev.tidemark.change.Change;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.merge.CheckedFile;
import dev.tidemark.table.Deletion;
import dev.tidemark.table.SideFile;
import java.io.EOFException;
import java.io.StreamCorruptedException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.kafka.common.utils.Utils;

/** A file of changes, each with its transaction's position, in compressed and checked blocks. */
public final class Spool implements AutoCloseable {
  private static final String CONTENT = "spool 1";
  private static final int BLOCK_BYTES = 256 << 10;

  private final SideFile file;
  private final CheckedFile.Sink out;
  private final ByteWriter block = new ByteWriter();
  private boolean finished;

  /** Begins a new one. */
  Spool(Table table, String name) {
    file = SideFile.besideMetadata(table, name + ".bin");
    out = new CheckedFile.Sink(file, CONTENT);
  }

  void add(Change change, long position) {
    block.writeUnsigned(position);
    change.write(block);
    if (block.size() >= BLOCK_BYTES) {
      flush();
    }
  }

  private void flush() {
    out.add(new ByteReader(Zstd.compress(block.toBytes(), 1)));
    block.clear();
  }

  /** Returns the file's location. An empty block ends it. */
  String finish() {
    if (block.size() > 0) {
      flush();
    }
    out.add(Change.NOTHING);
    out.close();
    finished = true;
    return file.location();
  }

  /** Deletes the file unless it was finished. */
  @Override
  public void close() {
    if (!finished) {
      Utils.closeQuietly(out, "a spool");
      Deletion.delete(file.io(), List.of(file.location()));
    }
  }

  /**
   * Passes on the changes of a part in their order.
   *
   * @throws NotFoundException if its spool is gone or damaged
   */
  public static void read(FileIO io, Load.Part part, ObjLongConsumer<Change> action) {
    if (part.spool() == null) {
      return;
    }
    try (CheckedFile.Source in = new CheckedFile.Source(new SideFile(io, part.spool()), CONTENT)) {
      for (byte[] packed = next(in); packed.length > 0; packed = next(in)) {
        ByteReader changes =
            new ByteReader(Zstd.decompress(packed, (int) Zstd.decompressedSize(packed)));
        while (changes.hasMore()) {
          long position = changes.readUnsigned();
          action.accept(Change.read(changes), position);
        }
      }
    }
  }

  private static byte[] next(CheckedFile.Source in) {
    try {
      return in.next().remaining();
    } catch (UncheckedIOException e) {
      throw e.getCause() instanceof EOFException || e.getCause() instanceof StreamCorruptedException
          ? new NotFoundException(e, "A spool is damaged")
          : e;
    }
  }
}

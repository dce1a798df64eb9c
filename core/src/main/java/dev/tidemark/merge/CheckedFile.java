package dev.tidemark.merge;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Pause;
import dev.tidemark.table.SideFile;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.StreamCorruptedException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.zip.CRC32C;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.LoggerFactory;

/**
 * A file made of blocks. Each has a checksum, which also covers its place and the writing that it
 * belongs to. So no block of a cut, damaged or half overwritten file is ever used.
 *
 * <p>The first block names the format and the content. A file with another name counts as damaged.
 */
public final class CheckedFile {
  private static final int FORMAT = 1;

  private CheckedFile() {}

  private static int checksum(long salt, ByteReader block) {
    CRC32C sum = new CRC32C();
    sum.update(ByteBuffer.allocate(Long.BYTES).putLong(0, salt));
    sum.update(block.array(), block.position(), block.end() - block.position());
    return (int) sum.getValue();
  }

  private static byte[] title(String content) {
    return ("tidemark " + FORMAT + " " + content).getBytes(UTF_8);
  }

  static void write(ByteWriter out, RoaringBitmap positions) {
    ByteBuffer bytes = ByteBuffer.allocate(positions.serializedSizeInBytes());
    positions.serialize(bytes);
    out.writeBlock(bytes.array());
  }

  static RoaringBitmap readBitmap(ByteReader in) {
    RoaringBitmap positions = new RoaringBitmap();
    try {
      positions.deserialize(ByteBuffer.wrap(in.readBlock().remaining()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return positions;
  }

  /** Replaces the file. */
  public static final class Sink implements AutoCloseable {
    private final DataOutputStream out;
    private final String content;
    private long salt = ThreadLocalRandom.current().nextLong();

    public Sink(SideFile file, String content) {
      this.out = new DataOutputStream(file.io().newOutputFile(file.location()).createOrOverwrite());
      this.content = content;
    }

    public void add(ByteReader block) {
      try {
        if (out.size() == 0) {
          out.writeLong(salt);
          write(new ByteReader(title(content)));
        }
        write(block);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void write(ByteReader block) throws IOException {
      int length = block.end() - block.position();
      out.writeInt(length);
      out.writeInt(~length);
      out.writeInt(checksum(salt++, block));
      out.write(block.array(), block.position(), length);
    }

    @Override
    public void close() {
      try {
        out.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Reads the file. */
  public static final class Source implements AutoCloseable {
    private final DataInputStream in;
    private final String content;
    private byte[] buffer = {};
    private boolean started;
    private long salt;

    public Source(SideFile file, String content) {
      this.in = new DataInputStream(file.io().newInputFile(file.location()).newStream());
      this.content = content;
    }

    /**
     * The next block, which is valid until the one after.
     *
     * @throws UncheckedIOException if it is missing or damaged
     */
    public ByteReader next() {
      Pause.stopIfInterrupted();
      try {
        if (!started) {
          started = true;
          salt = in.readLong();
          if (!Arrays.equals(read().remaining(), title(content))) {
            throw new IOException("it was written for another key, parallelism or release");
          }
        }
        return read();
      } catch (EOFException e) {
        throw new UncheckedIOException("it is cut short", e);
      } catch (IOException e) {
        throw new UncheckedIOException(e.getMessage(), e);
      }
    }

    private ByteReader read() throws IOException {
      int length = in.readInt();
      if (in.readInt() == ~length && length >= 0) {
        int expected = in.readInt();
        buffer = length > buffer.length ? new byte[length] : buffer;
        in.readFully(buffer, 0, length);
        ByteReader block = new ByteReader(buffer, 0, length);
        if (checksum(salt++, block) == expected) {
          return block;
        }
      }
      throw new StreamCorruptedException("it is damaged");
    }

    @Override
    public void close() {
      try {
        in.close();
      } catch (IOException e) {
        LoggerFactory.getLogger(CheckedFile.class).debug("What was read has been checked", e);
      }
    }
  }
}

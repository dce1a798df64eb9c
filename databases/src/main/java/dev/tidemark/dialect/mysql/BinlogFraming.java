package dev.tidemark.dialect.mysql;

import static dev.tidemark.dialect.mysql.BinlogBytes.packed;
import static dev.tidemark.dialect.mysql.BinlogEvent.HEADER_BYTES;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.ZstdInputStream;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32;

/** Gives the server's events their positions, checks them, and unpacks compressed transactions. */
final class BinlogFraming {
  private static final int CHECKSUM_BYTES = 4;
  private static final int COMPRESSION = 2;
  private static final int ZSTD = 0;

  /** Takes the events, and may keep the reading waiting. */
  interface Receiver {
    void accept(BinlogEvent event) throws InterruptedException;
  }

  private final Receiver receiver;
  private final CRC32 crc = new CRC32();
  private volatile BinlogOffset file;
  private long position;

  /** Each file says whether its events have checksums. */
  private boolean checksums;

  BinlogFraming(BinlogOffset start, Receiver receiver) {
    this.receiver = receiver;
    file = start;
    position = start.position();
  }

  /** Any thread may ask. */
  BinlogOffset offsetOf(long some) {
    return file.at(some);
  }

  /** Reads one event. */
  void read(InputStream in) throws IOException, InterruptedException {
    byte[] bytes = next(in);
    int type = BinlogEvent.typeOf(bytes);
    if (type == BinlogEvent.HEARTBEAT || type == BinlogEvent.HEARTBEAT_V2) {
      return;
    }
    if (type == BinlogEvent.ROTATE) {
      rotate(bytes);
      return;
    }
    if (type == BinlogEvent.FORMAT) {
      checksums = bytes[bytes.length - CHECKSUM_BYTES - 1] == 1;
    } else if (checksums && !hasChecksum(bytes)) {
      throw new IOException("an event after " + offsetOf(position).json() + " is damaged");
    }
    // An event that the server sends out of its place has no end.
    long end = BinlogEvent.endOf(bytes);
    boolean misplaced = end == 0 && (int) (position + bytes.length) != 0;
    // A file can pass 4 GB, and the header has only the lower half of the offset.
    position += misplaced ? 0 : (end - position) & 0xffffffffL;
    BinlogEvent event =
        BinlogEvent.of(
            bytes,
            bytes.length - (checksums ? CHECKSUM_BYTES : 0),
            misplaced ? position : position - bytes.length,
            position);
    if (type == BinlogEvent.COMPRESSED_TRANSACTION) {
      unpack(event);
    } else {
      receiver.accept(event);
    }
  }

  private static byte[] next(InputStream in) throws IOException {
    DataInputStream data = new DataInputStream(in);
    byte[] header = new byte[HEADER_BYTES];
    data.readFully(header);
    byte[] bytes = Arrays.copyOf(header, BinlogEvent.sizeOf(header));
    data.readFully(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES);
    return bytes;
  }

  private boolean hasChecksum(byte[] bytes) {
    int size = bytes.length - CHECKSUM_BYTES;
    crc.reset();
    crc.update(bytes, 0, size);
    return crc.getValue() == BinlogBytes.little(bytes, size, CHECKSUM_BYTES);
  }

  /** The first one comes before any file has said whether there are checksums. */
  private void rotate(byte[] bytes) throws IOException, InterruptedException {
    int size = bytes.length - (hasChecksum(bytes) ? CHECKSUM_BYTES : 0);
    int name = HEADER_BYTES + Long.BYTES;
    BinlogOffset next =
        new BinlogOffset(
            new String(bytes, name, size - name, UTF_8),
            BinlogBytes.little(bytes, HEADER_BYTES, Long.BYTES));
    if (next.position() < position) {
      throw new IOException("it goes on with " + next.file() + ", whose number is not higher");
    }
    file = next;
    position = next.position();
    receiver.accept(BinlogEvent.of(bytes, size, position, position));
  }

  private void unpack(BinlogEvent whole) throws IOException, InterruptedException {
    ByteBuffer body = whole.body();
    boolean zstd = true;
    for (long field = packed(body); field != 0; field = packed(body)) {
      byte[] value = BinlogBytes.block(body);
      zstd &= field != COMPRESSION || value[0] == ZSTD;
    }
    InputStream stored =
        new ByteArrayInputStream(BinlogBytes.under(body), body.position(), body.remaining());
    try (InputStream in = new BufferedInputStream(zstd ? new ZstdInputStream(stored) : stored)) {
      for (in.mark(1); in.read() >= 0; in.mark(1)) {
        in.reset();
        byte[] bytes = next(in);
        receiver.accept(BinlogEvent.of(bytes, bytes.length, whole.start(), whole.end()));
      }
    }
  }
}

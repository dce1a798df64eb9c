package dev.tidemark.avro;

import java.nio.ByteBuffer;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How a record names its schema.
 *
 * @param more the second half of a GUID
 * @param topic for an id that may mean another schema in another topic; else empty
 */
record SchemaId(Kind kind, long number, long more, String topic) {
  enum Kind {
    /** Four bytes, as the converters of Confluent and of Apicurio 3 write them. */
    SHORT(Integer.BYTES),
    /** Eight bytes, as that of Apicurio 2 does. */
    LONG(Long.BYTES),
    /** Sixteen bytes, as Confluent's can from version 8. */
    GUID(2 * Long.BYTES),
    /** These two are named by Apicurio's headers. */
    GLOBAL(Long.BYTES),
    CONTENT(Long.BYTES);

    private final int bytes;

    Kind(int bytes) {
      this.bytes = bytes;
    }
  }

  /** The id after a magic byte, with which these bytes begin; null if they do not. */
  static @Nullable SchemaId framed(ByteBuffer bytes, String topic) {
    int at = bytes.position() + 1;
    int left = bytes.remaining() - 1;
    int magic = left < Integer.BYTES ? -1 : bytes.get(at - 1);
    // No schema has the id 0, so four such bytes start an id of eight.
    if (magic == 0 && bytes.getInt(at) != 0) {
      return new SchemaId(Kind.SHORT, bytes.getInt(at), 0, topic);
    }
    if (magic == 0 && left >= Kind.LONG.bytes) {
      return new SchemaId(Kind.LONG, bytes.getLong(at), 0, "");
    }
    return magic == 1 && left >= Kind.GUID.bytes
        ? new SchemaId(Kind.GUID, bytes.getLong(at), bytes.getLong(at + Long.BYTES), "")
        : null;
  }

  static @Nullable SchemaId plain(Kind kind, byte[] header) {
    return header.length == kind.bytes
        ? new SchemaId(kind, ByteBuffer.wrap(header).getLong(), 0, "")
        : null;
  }

  int framedBytes() {
    return 1 + kind.bytes;
  }

  @Override
  public String toString() {
    return kind == Kind.GUID ? new UUID(number, more).toString() : Long.toString(number);
  }
}

package dev.tidemark.dialect.mysql;

import java.nio.ByteBuffer;

/**
 * One event of the binary log.
 *
 * @param micros in whole seconds
 * @param start its position; in a compressed transaction, that of the whole
 * @param end the position after it, which for a rotation is in the next file
 * @param body what is between its header and its checksum
 */
record BinlogEvent(int type, int flags, long micros, long start, long end, ByteBuffer body) {
  static final int HEADER_BYTES = 19;

  static final int QUERY = 2;
  static final int STOP = 3;
  static final int ROTATE = 4;
  static final int AUTO_INCREMENT = 5;
  static final int FILE_BLOCK = 9;
  static final int FILE_DELETE = 11;
  static final int RANDOM_SEED = 13;
  static final int USER_VARIABLE = 14;
  static final int FORMAT = 15;
  static final int COMMIT = 16;
  static final int FILE_BEGIN = 17;
  static final int TABLE_MAP = 19;
  static final int INSERT_V1 = 23;
  static final int UPDATE_V1 = 24;
  static final int DELETE_V1 = 25;
  static final int INCIDENT = 26;
  static final int HEARTBEAT = 27;
  static final int ROWS_QUERY = 29;
  static final int INSERT = 30;
  static final int UPDATE = 31;
  static final int DELETE = 32;
  static final int GTID = 33;
  static final int ANONYMOUS_GTID = 34;
  static final int PREVIOUS_GTIDS = 35;
  static final int TRANSACTION_CONTEXT = 36;
  static final int VIEW_CHANGE = 37;
  static final int XA_PREPARE = 38;
  static final int PARTIAL_UPDATE = 39;
  static final int COMPRESSED_TRANSACTION = 40;
  static final int HEARTBEAT_V2 = 41;
  static final int TAGGED_GTID = 42;

  /** From here on they are MariaDB's. */
  static final int ANNOTATION = 160;

  static final int CHECKPOINT = 161;
  static final int MARIADB_GTID = 162;
  static final int GTID_LIST = 163;
  static final int START_ENCRYPTION = 164;
  static final int COMPRESSED_QUERY = 165;
  static final int COMPRESSED_INSERT = 166;
  static final int COMPRESSED_UPDATE = 167;
  static final int COMPRESSED_DELETE = 168;

  private static final int USES_TEMPORARY_TABLE = 0x04;
  private static final int IGNORABLE = 0x80;

  /** The event whose header begins these bytes, of which it has the first {@code size}. */
  static BinlogEvent of(byte[] bytes, int size, long start, long end) {
    return new BinlogEvent(
        typeOf(bytes),
        (int) BinlogBytes.little(bytes, 17, 2),
        BinlogBytes.little(bytes, 0, 4) * MySqlTimes.SECOND,
        start,
        end,
        BinlogBytes.view(bytes, HEADER_BYTES, size));
  }

  static int typeOf(byte[] header) {
    return header[4] & 0xff;
  }

  static int sizeOf(byte[] header) {
    return Math.toIntExact(BinlogBytes.little(header, 9, 4));
  }

  /** The lower 32 bits of the offset after it. */
  static long endOf(byte[] header) {
    return BinlogBytes.little(header, 13, 4);
  }

  boolean usesTemporaryTable() {
    return (flags & USES_TEMPORARY_TABLE) != 0;
  }

  /** Whether it changes no row, and neither begins nor ends a transaction. */
  boolean isHarmless() {
    return switch (type) {
      case STOP, FORMAT, PREVIOUS_GTIDS, CHECKPOINT, GTID_LIST, START_ENCRYPTION -> true;
      case TRANSACTION_CONTEXT, VIEW_CHANGE, ROWS_QUERY, ANNOTATION -> true;
      // The statement that uses these comes after them.
      case AUTO_INCREMENT, RANDOM_SEED, USER_VARIABLE, FILE_BEGIN, FILE_BLOCK, FILE_DELETE -> true;
      default -> (flags & IGNORABLE) != 0;
    };
  }
}

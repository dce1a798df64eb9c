package dev.tidemark.avro;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.Limits;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A reusable buffer of JSON text, which keeps its first bytes from record to record. */
final class JsonOutput {
  private static final byte[] HEX = "0123456789abcdef".getBytes(UTF_8);
  private static final int LONGEST_NUMBER = 20;

  private final int kept;
  private byte[] bytes;
  private int size;

  JsonOutput(byte[] head) {
    kept = head.length;
    bytes = Arrays.copyOf(head, kept + 1024);
  }

  void begin() {
    if (bytes.length - kept > 1 << 20) {
      bytes = Arrays.copyOf(bytes, kept + 1024);
    }
    size = kept;
  }

  ByteBuffer view() {
    return ByteBuffer.wrap(bytes, 0, size);
  }

  void raw(char ascii) {
    reserve(1);
    bytes[size++] = (byte) ascii;
  }

  void raw(byte[] text) {
    reserve(text.length);
    System.arraycopy(text, 0, bytes, size, text.length);
    size += text.length;
  }

  void number(long value) {
    reserve(LONGEST_NUMBER);
    size = NumberOutput.outputLong(value, bytes, size);
  }

  /** JSON has no number that is not finite, so such a one is quoted. */
  void number(String text, boolean finite) {
    raw((finite ? text : '"' + text + '"').getBytes(ISO_8859_1));
  }

  /** Most doubles in a database are amounts, whose digits are much cheaper to find. */
  void number(double value) {
    long cents = Math.round(value * 100);
    if (cents > 0 && cents < 1_000_000_000L && cents / 100.0 == value) {
      number(cents / 100);
      raw('.');
      raw((char) ('0' + cents / 10 % 10));
      if (cents % 10 != 0) {
        raw((char) ('0' + cents % 10));
      }
    } else {
      number(NumberOutput.toString(value, true), Double.isFinite(value));
    }
  }

  void string(ByteReader utf8) {
    byte[] from = utf8.array();
    reserve(utf8.end() - utf8.position() + 2);
    bytes[size++] = '"';
    int plain = utf8.position();
    while (plain < utf8.end()
        && (from[plain] & 0xff) >= ' '
        && from[plain] != '"'
        && from[plain] != '\\') {
      plain++;
    }
    System.arraycopy(from, utf8.position(), bytes, size, plain - utf8.position());
    size += plain - utf8.position();
    for (int at = plain; at < utf8.end(); at++) {
      byte next = from[at];
      if (next == '"' || next == '\\' || (next >= 0 && next < ' ')) {
        reserve(utf8.end() - at + 7);
        bytes[size++] = '\\';
        if (next < ' ') {
          raw(new byte[] {'u', '0', '0', HEX[next >> 4]});
          next = HEX[next & 0xf];
        }
      }
      bytes[size++] = next;
    }
    bytes[size++] = '"';
  }

  private void reserve(int more) {
    if (more > bytes.length - size) {
      if ((long) size + more > Limits.RECORD_BYTES) {
        throw new BadRecordException(
            "As JSON, the record is larger than the limit of "
                + (Limits.RECORD_BYTES >> 20)
                + " MiB.");
      }
      bytes = Arrays.copyOf(bytes, Math.max(bytes.length * 2, size + more));
    }
  }
}

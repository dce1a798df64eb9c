package dev.tidemark.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growing byte array. Numbers are varints unless a method says otherwise. */
public final class ByteWriter {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private byte[] bytes;
  private int size;

  public ByteWriter() {
    this(128);
  }

  public ByteWriter(int capacity) {
    bytes = new byte[capacity];
  }

  /** The backing array, valid until the next write. */
  public byte[] array() {
    return bytes;
  }

  public int size() {
    return size;
  }

  public ByteWriter clear() {
    size = 0;
    return this;
  }

  public byte[] toBytes() {
    return Arrays.copyOf(bytes, size);
  }

  public void writeByte(int value) {
    reserve(1);
    bytes[size++] = (byte) value;
  }

  public void writeUnsigned(long value) {
    reserve(10);
    long rest = value;
    int at = size;
    while ((rest & ~0x7fL) != 0) {
      bytes[at++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[at] = (byte) rest;
    size = at + 1;
  }

  public void writeSigned(long value) {
    writeUnsigned(value << 1 ^ value >> 63);
  }

  /** Eight bytes, little-endian. */
  public void writeFixed(long value) {
    reserve(Long.BYTES);
    LONGS.set(bytes, size, value);
    size += Long.BYTES;
  }

  public void writeRaw(byte[] source, int from, int to) {
    reserve(to - from);
    System.arraycopy(source, from, bytes, size, to - from);
    size += to - from;
  }

  /** The length and then the bytes. */
  public void writeBlock(byte[] source, int from, int to) {
    writeUnsigned(to - from);
    writeRaw(source, from, to);
  }

  public void writeBlock(byte[] source) {
    writeBlock(source, 0, source.length);
  }

  public void writeBlock(ByteReader source) {
    writeBlock(source.array(), source.position(), source.end());
  }

  /** What has been written, valid until the next write. */
  public ByteReader view() {
    return new ByteReader(bytes, 0, size);
  }

  public void writeText(String text) {
    writeBlock(text.getBytes(UTF_8));
  }

  private void reserve(int more) {
    if (more > bytes.length - size) {
      bytes = Arrays.copyOf(bytes, Math.max(bytes.length * 2, size + more));
    }
  }
}

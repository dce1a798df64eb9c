package dev.tidemark.common;

/** Checks text without decoding it. */
public final class Utf8 {
  private Utf8() {}

  public static boolean isValid(byte[] text, int from, int to) {
    int at = from;
    while (at >= 0 && at < to) {
      at = text[at] >= 0 ? at + 1 : afterMultiByte(text, at);
    }
    return at == to;
  }

  /** The position after the character that starts at {@code at}, or -1 if it is not valid. */
  public static int afterMultiByte(byte[] text, int at) {
    int lead = text[at] & 0xff;
    int length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    int second = peek(text, at + 1);
    int lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    boolean valid = lead >= 0xc2 && lead <= 0xf4 && second >= lowest && second <= highest;
    for (int i = 2; i < length; i++) {
      valid &= (peek(text, at + i) & 0xc0) == 0x80;
    }
    return valid ? at + length : -1;
  }

  private static int peek(byte[] text, int at) {
    return at < text.length ? text[at] & 0xff : -1;
  }
}

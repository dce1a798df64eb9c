package dev.tidemark.fileformats;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_32BE;
import static org.apache.commons.io.ByteOrderMark.UTF_32LE;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.function.IOSupplier;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Tells the encoding of a data file or a settings file. Commons IO reads the byte-order mark and
 * the JDK checks UTF-8. What no library call does is kept here, for the files without a mark that
 * docs/files.md promises to read: UTF-16 and UTF-32, and Windows-1252 as opposed to other code
 * pages.
 */
public final class Encodings {
  private static final String WESTERN = "windows-1252";
  private static final int HEAD_BYTES = 4096;

  /** Stands for bytes that are not UTF-8. No valid text has half of a surrogate pair. */
  private static final char INVALID = '\udc00';

  // Bytes that are undefined in Windows-1252, and ones that it rarely has after a small letter
  // but that are accented letters in the DOS and Mac code pages.
  private static final Set<Integer> UNDEFINED = Set.of(0x81, 0x8d, 0x8f, 0x90, 0x9d);

  private static final Set<Integer> ODD_IN_A_WORD =
      Set.of(0x82, 0x83, 0x84, 0x86, 0x87, 0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x8e, 0x98, 0x9f, 0xa4);

  /**
   * An encoding, as it was found.
   *
   * @param markBytes the length of the byte-order mark
   * @param damagedLine the first line that is not valid in a UTF-8 file, or 0
   */
  record Found(String charset, int markBytes, long damagedLine) {}

  private Encodings() {}

  /** The text of a small file. Whatever is not Unicode is taken as Windows-1252. */
  public static String decode(byte[] bytes) throws IOException {
    Found found = detect(() -> new ByteArrayInputStream(bytes), null, new ArrayList<>());
    return new String(
        bytes,
        found.markBytes(),
        bytes.length - found.markBytes(),
        found.damagedLine() > 0 ? WESTERN : found.charset());
  }

  @SuppressWarnings(
      "deprecation") // Flink's own Commons IO, which a cluster may prefer, has no builder.
  static Found detect(IOSupplier<InputStream> bytes, @Nullable String given, List<String> notes)
      throws IOException {
    String charset = given == null ? null : named(given);
    int markBytes = 0;
    try (BOMInputStream in =
        new BOMInputStream(
            bytes.get(), ByteOrderMark.UTF_8, UTF_16LE, UTF_16BE, UTF_32LE, UTF_32BE)) {
      if (in.hasBOM()) {
        charset = in.getBOMCharsetName();
        markBytes = in.getBOM().length();
      } else if (charset == null || charset.equals("UTF-16") || charset.equals("UTF-32")) {
        String wide = wide(in.readNBytes(HEAD_BYTES));
        charset = wide == null ? charset : wide;
      }
    }
    if (charset != null && !charset.equals("UTF-8")) {
      notes.add("Read as " + charset + ".");
      return new Found(charset, markBytes, 0);
    }
    Utf8 utf8 = checkUtf8(bytes);
    if (charset == null && utf8.mostlyInvalid() && looksWestern(bytes)) {
      notes.add(
          "Read as Windows-1252 (Latin-1), since line %d is not UTF-8. For another encoding, send the file again with --encoding, and for apply with --again."
              .formatted(utf8.firstInvalidLine()));
      return new Found(WESTERN, 0, 0);
    }
    return new Found("UTF-8", markBytes, utf8.firstInvalidLine());
  }

  static Refusal unknown(long line) {
    return new Refusal(
        "line "
            + line
            + " is not valid UTF-8, and the file's encoding cannot be told. Name it with --encoding"
            + " (such as windows-1252, windows-1251 or Shift_JIS), or save the file as UTF-8.");
  }

  private static String named(String given) throws Refusal {
    try {
      return Charset.forName(
              given.strip().replaceFirst("(?i)^latin-", "latin").replaceFirst("(?i)-sig$", ""))
          .name();
    } catch (IllegalArgumentException e) {
      throw new Refusal(
          "--encoding "
              + Refusal.quote(given)
              + " is unknown. Use a name such as UTF-8, UTF-16LE or windows-1252.");
    }
  }

  /** Separators, digits and line ends are ASCII, so wide encodings have zeros at fixed places. */
  private static @Nullable String wide(byte[] head) {
    int[] zeros = new int[4];
    int groups = head.length / 4;
    for (int i = 0; i < groups * 4; i++) {
      zeros[i % 4] += head[i] == 0 ? 1 : 0;
    }
    int even = zeros[0] + zeros[2];
    int odd = zeros[1] + zeros[3];
    if (groups == 0 || (even + odd) * 5 < groups) {
      return null;
    } else if (zeros[3] == groups && zeros[2] * 2 > groups && zeros[0] * 2 < groups) {
      return "UTF-32LE";
    } else if (zeros[0] == groups && zeros[1] * 2 > groups && zeros[3] * 2 < groups) {
      return "UTF-32BE";
    } else if (odd > 2 && odd > even * 4) {
      return "UTF-16LE";
    }
    return even > 2 && even > odd * 4 ? "UTF-16BE" : null;
  }

  private record Utf8(long firstInvalidLine, boolean mostlyInvalid) {}

  private static Utf8 checkUtf8(IOSupplier<InputStream> bytes) throws IOException {
    CharsetDecoder decoder =
        UTF_8
            .newDecoder()
            .onMalformedInput(CodingErrorAction.REPLACE)
            .replaceWith(String.valueOf(INVALID));
    long line = 1;
    long firstInvalidLine = 0;
    long valid = 0;
    long invalid = 0;
    char previous = 0;
    char[] text = new char[FileBytes.BUFFER_BYTES];
    try (Reader in = new InputStreamReader(bytes.get(), decoder)) {
      for (int count = in.read(text); count >= 0; count = in.read(text)) {
        for (int i = 0; i < count; previous = text[i++]) {
          if (text[i] == INVALID && !Character.isHighSurrogate(previous)) {
            firstInvalidLine = invalid++ == 0 ? line : firstInvalidLine;
          } else if (text[i] == '\r' || (text[i] == '\n' && previous != '\r')) {
            line++;
          } else if (text[i] >= 0x80 && !Character.isLowSurrogate(text[i])) {
            valid++;
          }
        }
      }
    }
    return new Utf8(firstInvalidLine, invalid > valid * 4);
  }

  /** Western text has its accents one or two at a time; other scripts have whole words of them. */
  private static boolean looksWestern(IOSupplier<InputStream> bytes) throws IOException {
    long high = 0;
    long inRuns = 0;
    int run = 0;
    try (InputStream in = new BufferedInputStream(bytes.get())) {
      for (int previous = 0, next = in.read(); next >= 0; previous = next, next = in.read()) {
        run = next < 0x80 ? 0 : run + 1;
        high += run > 0 ? 1 : 0;
        inRuns += run == 3 ? 3 : run > 3 ? 1 : 0;
        if (run > 0
            && (UNDEFINED.contains(next)
                || (previous >= 'a' && previous <= 'z' && ODD_IN_A_WORD.contains(next)))) {
          return false;
        }
      }
    }
    return inRuns * 4 <= high;
  }
}

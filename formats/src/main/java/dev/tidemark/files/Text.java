package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_32BE;
import static org.apache.commons.io.ByteOrderMark.UTF_32LE;

import com.fasterxml.jackson.core.JsonEncoding;
import com.fasterxml.jackson.core.io.ContentReference;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.ByteSourceJsonBootstrapper;
import com.fasterxml.jackson.core.util.BufferRecycler;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.LineNumberReader;
import java.io.Reader;
import java.io.Serializable;
import java.io.Writer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.commons.io.ByteOrderMark;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ReaderInputStream;
import org.jspecify.annotations.Nullable;

/**
 * A data file or a settings file as text. Bytes that are not valid in its encoding are an error,
 * never replaced.
 *
 * <p>Libraries tell the forms of Unicode. What is none of them is Windows-1252, as Excel saves it,
 * or has to be named. Statistical detectors are no help there: they misread short files, and those
 * whose first accent comes late.
 */
public record Text(Bytes bytes, String charset) implements Serializable {
  /**
   * What Windows-1252 would garble: bytes that it lacks or hardly uses, the accents of DOS and the
   * Mac, stray UTF-8, and words of other scripts.
   */
  private static final Pattern NOT_WESTERN =
      Pattern.compile(
          "(?=[\\x81-\\xff])(?:[\\x81\\x83\\x88\\x8d\\x8f\\x90\\x98\\x9d]"
              + "|(?<=[a-z])[\\x82\\x84\\x86-\\x8c\\x8e\\x9f\\xa4]"
              + "|[\\xc2-\\xc5][\\x80-\\xbf]|\\xe2\\x80"
              + "|[\\x81-\\xff&&[^\\x85\\x91\\x92\\x95-\\x97\\xa0\\xab\\xbb]]{3}(?![a-z]))");

  /** Bytes that can be read any number of times. */
  interface Bytes extends Serializable {
    InputStream open() throws IOException;
  }

  /** Throws a {@code CharacterCodingException} if the encoding cannot be told. */
  public static String decode(byte[] bytes) throws IOException {
    return IOUtils.toString(
        of(() -> new ByteArrayInputStream(bytes), null, new ArrayList<>()).reader());
  }

  /** What the first bytes show of Unicode overrules the encoding that was {@code given}. */
  static Text of(Bytes bytes, @Nullable String given, List<String> notes) throws IOException {
    String charset = given == null ? null : named(given);
    try (BOMInputStream in = afterMark(bytes)) {
      IOContext context =
          new IOContext(null, null, null, new BufferRecycler(), ContentReference.unknown(), false);
      JsonEncoding byWidth = new ByteSourceJsonBootstrapper(context, in).detectEncoding();
      if (in.hasBOM() || byWidth != JsonEncoding.UTF8) {
        charset = in.hasBOM() ? in.getBOMCharsetName() : byWidth.getJavaName();
      }
    }
    Text text = new Text(bytes, Objects.requireNonNullElse(charset, UTF_8.name()));
    if (charset == null && !text.isValid() && isWestern(bytes)) {
      notes.add(
          "Read as Windows-1252 (Latin-1), since it is not UTF-8. For another encoding, send the"
              + " file again with --encoding, and for apply with --again.");
      return new Text(bytes, "windows-1252");
    }
    if (!text.charset.equals(UTF_8.name())) {
      notes.add("Read as " + charset + ".");
    }
    return text;
  }

  private static boolean isWestern(Bytes bytes) throws IOException {
    byte[] part = new byte[FileBytes.BUFFER_BYTES];
    try (InputStream in = bytes.open()) {
      for (int length = IOUtils.read(in, part); length > 0; length = IOUtils.read(in, part)) {
        if (NOT_WESTERN.matcher(new String(part, 0, length, ISO_8859_1)).find()) {
          return false;
        }
      }
    }
    return true;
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

  /** Throws a {@code CharacterCodingException} at bytes that are not valid. */
  Reader reader() throws IOException {
    return new InputStreamReader(afterMark(bytes), Charset.forName(charset).newDecoder());
  }

  /** A file in UTF-8 is passed on unchecked, so that one damaged record spoils no other. */
  @SuppressWarnings("deprecation") // As in afterMark.
  InputStream utf8() throws IOException {
    return charset.equals(UTF_8.name()) ? afterMark(bytes) : new ReaderInputStream(reader(), UTF_8);
  }

  boolean isValid() throws IOException {
    try (Reader in = reader()) {
      in.transferTo(Writer.nullWriter());
      return true;
    } catch (CharacterCodingException e) {
      return false;
    }
  }

  /** Says where the text is not valid. */
  Refusal invalid() throws IOException {
    try (LineNumberReader in =
        new LineNumberReader(new InputStreamReader(afterMark(bytes), charset))) {
      int next = 0;
      while (next >= 0 && next != '\ufffd') {
        next = in.read();
      }
      return new Refusal(
          ("line %d is not valid %s. Name the file's encoding with --encoding (such as"
                  + " windows-1252, windows-1251 or Shift_JIS), or save it as UTF-8.")
              .formatted(in.getLineNumber() + 1, charset));
    }
  }

  // Flink's own Commons IO, which a cluster may prefer, has no builder.
  @SuppressWarnings("deprecation")
  private static BOMInputStream afterMark(Bytes bytes) throws IOException {
    return new BOMInputStream(
        bytes.open(), ByteOrderMark.UTF_8, UTF_16LE, UTF_16BE, UTF_32LE, UTF_32BE);
  }
}

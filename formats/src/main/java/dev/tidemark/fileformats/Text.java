package dev.tidemark.fileformats;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.Serializable;
import java.nio.charset.Charset;
import org.apache.commons.io.input.ReaderInputStream;

/**
 * A file as text.
 *
 * @param markBytes the length of the byte-order mark
 * @param damagedLine the first line that is not valid in a UTF-8 file, or 0
 */
record Text(FileBytes bytes, String charset, int markBytes, long damagedLine)
    implements Serializable {
  Reader reader() throws IOException {
    return new InputStreamReader(afterMark(), Charset.forName(charset).newDecoder());
  }

  InputStream utf8() throws IOException {
    return charset.equals(UTF_8.name())
        ? afterMark()
        : ReaderInputStream.builder().setReader(reader()).setCharset(UTF_8).get();
  }

  private InputStream afterMark() throws IOException {
    InputStream in = bytes.open();
    in.skipNBytes(markBytes);
    return in;
  }
}

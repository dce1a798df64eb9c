package dev.tidemark.files;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.zip.GZIPInputStream;
import org.apache.commons.codec.digest.DigestUtils;

/** A file's bytes, unpacked if they are gzipped. Formats are told by content, never by name. */
record FileBytes(String path, long size, long modifiedMillis, boolean gzipped)
    implements Text.Bytes {
  static final int BUFFER_BYTES = 1 << 16;

  private static final String ZIP = "504b0304";
  private static final Map<String, String> OTHER_FORMATS =
      Map.of(
          "d0cf11e0", "an old or password-protected Excel workbook. Save it as plain xlsx or CSV",
          "5041523115", "a Parquet file. Export it as CSV or JSON lines",
          "4f626a01", "an Avro file. Export it as JSON lines",
          "255044462d", "a PDF document. Export its table as CSV",
          "28b52ffd", "compressed with zstd. Unpack it, or use gzip",
          "fd377a585a", "compressed with xz. Unpack it, or use gzip",
          "425a6839314159", "compressed with bzip2. Unpack it, or use gzip",
          "1f8b", "gzipped twice. Unpack it once");

  static FileBytes of(Path file) throws IOException {
    if (!Files.exists(file)) {
      throw new Refusal("there is no such file.");
    }
    if (!Files.isRegularFile(file)) {
      throw new Refusal(
          Files.isDirectory(file)
              ? "it is a folder. Name the files in it."
              : "it is not a regular file, and must be read more than once. Save it to a file"
                  + " first.");
    }
    boolean gzipped;
    try (InputStream in = Files.newInputStream(file)) {
      gzipped = in.read() == 0x1f && in.read() == 0x8b;
    }
    return new FileBytes(
        file.toAbsolutePath().toString(),
        Files.size(file),
        Files.getLastModifiedTime(file).toMillis(),
        gzipped);
  }

  @Override
  public InputStream open() throws IOException {
    InputStream in = Files.newInputStream(Path.of(path));
    try {
      return gzipped ? new GZIPInputStream(in, BUFFER_BYTES) : in;
    } catch (IOException e) {
      in.close();
      throw e;
    }
  }

  byte[] head(int length) throws IOException {
    try (InputStream in = open()) {
      return in.readNBytes(length);
    }
  }

  /** Tells a workbook from text, and refuses formats that are neither. */
  boolean isWorkbook() throws IOException {
    String magic = HexFormat.of().formatHex(head(8));
    for (Map.Entry<String, String> format : OTHER_FORMATS.entrySet()) {
      if (magic.startsWith(format.getKey())) {
        throw new Refusal("it is " + format.getValue() + ".");
      }
    }
    if (gzipped && magic.startsWith(ZIP)) {
      throw new Refusal("it is a gzipped workbook or archive. Unpack it first.");
    }
    return magic.startsWith(ZIP);
  }

  String sha256() throws IOException {
    try (InputStream in = Files.newInputStream(Path.of(path))) {
      return DigestUtils.sha256Hex(in);
    }
  }

  void checkUnchanged() throws IOException {
    if (!equals(of(Path.of(path)))) {
      throw new IOException(
          path + " has changed since it was checked. Try again when it is complete.");
    }
  }
}

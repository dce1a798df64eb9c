package dev.tidemark.files;

import dev.tidemark.common.TidemarkException;
import java.io.EOFException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.zip.ZipException;

/**
 * A change-set file that has been read to its end and found usable.
 *
 * @param name without its folder
 * @param sha256 the digest of the file's bytes as stored, in hex
 * @param fingerprint a digest of its records in hex, which stays the same however they are saved
 * @param oneSheet whether it was chosen from a workbook, whose other sheets have the same bytes
 * @param notes what was inferred or skipped, as sentences for the terminal
 */
public record ChangeFile(
    String name,
    FileBytes bytes,
    String sha256,
    String fingerprint,
    boolean oneSheet,
    Content content,
    List<String> notes)
    implements Serializable {

  /**
   * Reads the whole file to settle how it is to be understood.
   *
   * @throws TidemarkException refused, if the file is unusable or ambiguous
   */
  public static ChangeFile inspect(Path file, FileOptions options) {
    String reason;
    try {
      FileBytes bytes = FileBytes.of(file);
      List<String> notes = new ArrayList<>();
      Content content = contentOf(bytes, options, notes);
      if (!(content instanceof PlainRows) && !options.rules().equals(RowRules.NONE)) {
        throw new Refusal(
            "it holds Debezium events, which have their own order and deletes. --version-column,"
                + " --replace-by and --complete are for plain rows.");
      }
      if (content.records() == 0) {
        notes.add("The file holds no records.");
      }
      return new ChangeFile(
          String.valueOf(file.getFileName()),
          bytes,
          bytes.sha256(),
          Fingerprint.of(content),
          bytes.isWorkbook() && options.sheet() != null,
          content,
          notes);
    } catch (Refusal e) {
      reason = e.getMessage();
    } catch (EOFException | ZipException e) {
      reason = "its compressed data is damaged or cut short. Copy the file again.";
    } catch (IOException e) {
      reason = "it cannot be read (" + e + ").";
    }
    throw TidemarkException.refused("Cannot use " + file + ": " + reason);
  }

  private static Content contentOf(FileBytes bytes, FileOptions options, List<String> notes)
      throws IOException {
    if (bytes.isWorkbook()) {
      return PlainRows.inspect(SheetGrid.find(bytes, options, notes), options, notes);
    }
    Text text = Text.of(bytes, options.encoding(), notes);
    try {
      return contentOf(text, options, notes);
    } catch (CharacterCodingException e) {
      throw text.invalid();
    }
  }

  private static Content contentOf(Text text, FileOptions options, List<String> notes)
      throws IOException {
    JsonLayout layout = JsonLayout.of(text);
    if (layout == JsonLayout.NOT_JSON) {
      return PlainRows.inspect(CsvGrid.find(text, options, notes), options, notes);
    }
    EventFile events = EventFile.inspect(text, layout, options);
    return events != null ? events : PlainRows.inspect(new JsonRows(text, layout), options, notes);
  }

  /** How many records a pass yields, unreadable ones included. */
  public long records() {
    return content.records();
  }

  public boolean plainRows() {
    return content instanceof PlainRows;
  }

  /** With the names as the columns spell them. */
  public RowRules rules() {
    return content instanceof PlainRows rows ? rows.rules() : RowRules.NONE;
  }

  /** The columns of plain rows; none for events. */
  public List<String> columns() {
    return content instanceof PlainRows rows
        ? rows.columns().stream().map(Column::name).toList()
        : List.of();
  }

  /** The key as the columns spell it; for events, the key that was given. */
  public List<String> key() {
    return content.key();
  }

  /**
   * Reads the file for as long as {@code action} returns true, and returns whether that was to the
   * end. Plain rows become changes made at {@code stamp}.
   */
  public boolean read(Instant stamp, Predicate<FileRecord> action) throws IOException {
    bytes.checkUnchanged();
    boolean whole = content.read(stamp, action);
    if (whole) {
      // A file that is written again meanwhile ends early, or with records that nobody checked.
      bytes.checkUnchanged();
    }
    return whole;
  }
}

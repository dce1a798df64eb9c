package dev.tidemark.fileformats;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.ByteWriter;
import dev.tidemark.index.KeyIndex;
import dev.tidemark.index.KeyState;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/**
 * Knows a file by what it says. For plain rows, neither the order of the columns nor that of
 * different keys counts, and neither does the spelling of a number. Tables store the result, so it
 * must never change.
 */
final class Fingerprint {
  private final MessageDigest digest = DigestUtils.getSha256Digest();
  private long high;
  private long low;

  private Fingerprint() {}

  static String of(Content content) throws IOException {
    Fingerprint sum = new Fingerprint();
    if (content instanceof PlainRows rows) {
      sum.addRows(rows);
    } else {
      sum.addEvents(content);
    }
    return HexFormat.of().toHexDigits(sum.high) + HexFormat.of().toHexDigits(sum.low);
  }

  private void addRows(PlainRows file) throws IOException {
    List<Column> key =
        file.keyColumns().stream().filter(column -> column.position() != Column.NUMBERED).toList();
    List<Column> columns =
        file.columns().stream()
            .filter(column -> column.position() != Column.NUMBERED)
            .sorted(Comparator.comparing(Column::name, String.CASE_INSENSITIVE_ORDER))
            .toList();
    try (KeyIndex seen = new KeyIndex();
        RawRows rows = file.source().open()) {
      for (RawRow row = rows.next(); row != null; row = rows.next()) {
        StringBuilder text = new StringBuilder();
        try {
          boolean deletes = file.op(row) == Op.DELETE;
          KeyState ofKey = RowEvents.find(seen, key, row);
          ofKey.setReference(ofKey.reference() + 1);
          text.append(ofKey.reference()).append(deletes ? 'd' : 'u');
          for (Column column : columns) {
            append(text, column, row.cell(column.position()));
          }
        } catch (BadRowException e) {
          text.append(row.cells());
        }
        add(text.toString());
      }
    }
  }

  /**
   * A column's type can depend on whether the table exists yet, so equal values of different types
   * are spelled alike.
   */
  private static void append(StringBuilder text, Column column, @Nullable Cell cell)
      throws BadRowException {
    if (cell != null) {
      StringBuilder value = new StringBuilder();
      Values.append(value, column, cell);
      String spelled =
          switch (column.type().type().typeId()) {
            case FLOAT, DOUBLE ->
                NumberUtils.isParsable(value.toString())
                    ? new BigDecimal(value.toString()).stripTrailingZeros().toPlainString()
                    : value.toString();
            case STRING -> StringUtils.unwrap(value.toString(), '"');
            default -> value.toString();
          };
      text.append('\n')
          .append(column.name().toLowerCase(Locale.ROOT))
          .append(cell.kind() == Cell.Kind.NULL ? "" : "=" + spelled);
    }
  }

  private void addEvents(Content content) throws IOException {
    try (FileRecords records = content.open(Instant.EPOCH)) {
      long number = 0;
      for (FileRecord record = records.next(); record != null; record = records.next()) {
        digest.update((number++ + " ").getBytes(UTF_8));
        updateWithoutLayout(record.key());
        updateWithoutLayout(record.value());
        add("");
      }
    }
  }

  private void updateWithoutLayout(byte @Nullable [] json) {
    ByteWriter kept = new ByteWriter();
    boolean inString = false;
    boolean escaped = false;
    for (byte next : ArrayUtils.nullToEmpty(json)) {
      inString ^= next == '"' && !escaped;
      escaped = next == '\\' && !escaped;
      if (inString || !Character.isWhitespace(next)) {
        kept.writeByte(next);
      }
    }
    kept.writeByte('\n');
    digest.update(kept.array(), 0, kept.size());
  }

  private void add(String text) {
    ByteBuffer hash = ByteBuffer.wrap(digest.digest(text.getBytes(UTF_8)));
    high += hash.getLong();
    low += hash.getLong();
  }
}

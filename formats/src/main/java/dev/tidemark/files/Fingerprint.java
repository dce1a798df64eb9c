package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Printed;
import dev.tidemark.event.TypedTape;
import dev.tidemark.event.ValueTape;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Instant;
import java.util.Arrays;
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
  private final TypedTape tape = new TypedTape();
  private long events;
  private long high;
  private long low;

  private Fingerprint() {}

  static String of(Content content) throws IOException {
    Fingerprint sum = new Fingerprint();
    if (content instanceof PlainRows rows) {
      sum.addRows(rows);
    } else {
      content.read(Instant.EPOCH, sum::addEvent);
    }
    return HexFormat.of().toHexDigits(sum.high) + HexFormat.of().toHexDigits(sum.low);
  }

  private void addRows(PlainRows file) throws IOException {
    List<Column> columns =
        file.columns().stream()
            .filter(Column::isInFile)
            .sorted(Comparator.comparing(Column::name, String.CASE_INSENSITIVE_ORDER))
            .toList();
    try (RowKeys keys = new RowKeys(file);
        RawRows rows = file.source().open()) {
      for (RawRow row = rows.next(); row != null; row = rows.next()) {
        StringBuilder text = new StringBuilder();
        try {
          boolean deletes = file.op(row) == Op.DELETE;
          text.append(keys.count(row)).append(deletes ? 'd' : 'u');
          for (Column column : columns) {
            append(text, column, row.cell(column.position()));
          }
        } catch (BadRecordException e) {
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
  private void append(StringBuilder text, Column column, @Nullable Cell cell) {
    if (cell != null) {
      Values.write(tape.clear(), column, cell);
      String value = new String(tape.json(ValueTape.ROOT), UTF_8);
      String spelled =
          switch (column.type().type().typeId()) {
            case FLOAT, DOUBLE ->
                NumberUtils.isParsable(value)
                    ? new BigDecimal(value).stripTrailingZeros().toPlainString()
                    : value;
            case STRING -> StringUtils.unwrap(value, '"');
            default -> value;
          };
      text.append('\n')
          .append(column.name().toLowerCase(Locale.ROOT))
          .append(cell.kind() == Cell.Kind.NULL ? "" : "=" + spelled);
    }
  }

  private boolean addEvent(FileRecord record) {
    Printed json = record.event().print();
    digest.update((events++ + " ").getBytes(UTF_8));
    for (byte[] part : Arrays.asList(json.key(), json.value())) {
      digest.update(JsonMembers.withoutLayout(ArrayUtils.nullToEmpty(part)));
      digest.update((byte) '\n');
    }
    add("");
    return true;
  }

  private void add(String text) {
    ByteBuffer hash = ByteBuffer.wrap(digest.digest(text.getBytes(UTF_8)));
    high += hash.getLong();
    low += hash.getLong();
  }
}

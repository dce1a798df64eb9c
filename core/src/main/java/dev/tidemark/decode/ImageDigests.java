package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.Cells;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.event.Image;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.ValueTape;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.ColumnHash;
import dev.tidemark.table.Erasures;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** Works out from an event the digest that {@link Erasures} makes of a stored row. */
final class ImageDigests {
  private final Mirror mirror;
  private final @Nullable ColumnHash hash;
  private final ByteWriter cell = new ByteWriter();

  /** By column, the field that last had its value, and how that was typed. */
  private final Map<String, Field> fields = new HashMap<>();

  private record Field(SourceType row, String name, SourceType type) {}

  ImageDigests(Mirror mirror) {
    this.mirror = mirror;
    this.hash =
        mirror.has(Learned.SECRET_CHECK)
                && StringUtils.isNotEmpty(System.getenv(ColumnHash.VARIABLE))
            ? new ColumnHash(mirror)
            : null;
  }

  /** Empty if the image lacks one of the columns, or has what that could not hold. */
  OptionalLong of(List<NestedField> columns, Image image) {
    return of(columns, image, false);
  }

  /** With {@code lackingIsNull}, a column that the image lacks counts as null. */
  OptionalLong of(List<NestedField> columns, Image image, boolean lackingIsNull) {
    if (!image.isRow()) {
      return OptionalLong.empty();
    }
    List<byte[]> values = new ArrayList<>(columns.size());
    try {
      for (NestedField column : columns) {
        byte[] value = valueOf(column, image, lackingIsNull);
        if (value == null) {
          return OptionalLong.empty();
        }
        values.add(value);
      }
    } catch (BadRecordException e) {
      return OptionalLong.empty();
    }
    return OptionalLong.of(Erasures.digest(values));
  }

  /** Null if it is to be hashed, and the secret is not there. */
  byte @Nullable [] ofText(NestedField column, String text) {
    if (ColumnType.of(column).form() != Form.HASHED) {
      return Erasures.plain(column, text.getBytes(UTF_8));
    }
    if (ColumnHash.isMarked(text)) {
      return text.substring(ColumnHash.MARK.length()).getBytes(UTF_8);
    }
    return hash == null ? null : hash.of(text).getBytes(UTF_8);
  }

  @SuppressWarnings("ReferenceEquality")
  private byte @Nullable [] valueOf(NestedField column, Image image, boolean lackingIsNull) {
    ValueTape tape = image.tape();
    Field field = fields.get(column.name());
    if (field == null
        || field.row != image.type()
        || tape.member(image.object(), field.name) == ValueTape.MISSING) {
      field = find(column.name(), image);
      if (field == null) {
        return lackingIsNull ? new byte[] {Cells.NULL} : null;
      }
      fields.put(column.name(), field);
    }
    int value = tape.member(image.object(), field.name);
    ColumnType type = ColumnType.of(column);
    if (tape.isNull(value)) {
      return new byte[] {Cells.NULL};
    }
    if (type.form() == Form.HASHED) {
      return ofText(column, ValueCells.textToHash(tape, value, field.type, field.name));
    }
    if (tape.kind(value) == ValueTape.STRING && ColumnHash.isMarked(tape.text(value))) {
      return null;
    }
    // Before its column became text, a file's 1.000 may have been read as a thousand.
    if (tape.kind(value) == ValueTape.STRING
        && column.isOptional()
        && column.type().equals(Types.LongType.get())
        && mirror.isAltered(column.name())
        && tape.text(value).contains(".")) {
      return null;
    }
    ValueCells.write(cell.clear(), tape, value, field.type, field.name, type);
    return Erasures.plain(column, cell.view());
  }

  private @Nullable Field find(String column, Image image) {
    String now = mirror.columnOf(column, List.of());
    List<SourceType.Field> sent = image.fields();
    return sent.stream()
        .filter(field -> field.name().equals(now))
        .findFirst()
        .or(
            () ->
                sent.stream()
                    .filter(field -> mirror.columnOf(field.name(), List.of()).equalsIgnoreCase(now))
                    .findFirst())
        .map(field -> new Field(image.type(), field.name(), field.type()))
        .orElse(null);
  }
}

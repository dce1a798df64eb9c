package dev.tidemark.table;

import dev.tidemark.change.CellRecords;
import dev.tidemark.change.Ordering;
import dev.tidemark.change.RecordCells;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/** What a column holds in the rows that last changed before the source added it. */
public final class OlderValue {
  /** Followed by a field id: the value that a pause offers, until {@code alter} makes it a rule. */
  public static final String OFFERED = "tidemark.offered-value.";

  private static final int FORMAT = 1;

  record Stored(int format, byte @Nullable [] absent, byte[] present, byte[] cell) {}

  private final @Nullable Version absent;
  private final Version present;
  private final byte[] cell;

  /**
   * @param absent if the source had such a column earlier, a change from after it was dropped
   * @param present a change from after the column was added
   */
  public OlderValue(@Nullable Version absent, Version present, byte[] cell) {
    this.absent = absent;
    this.present = present;
    this.cell = cell.clone();
  }

  public static OlderValue read(String text) {
    Stored stored = Json.read(text, Stored.class);
    if (stored.format() > FORMAT) {
      throw TidemarkException.refused(
          "The table was written by a newer Tidemark. Upgrade this one.");
    }
    return new OlderValue(
        stored.absent() == null ? null : Version.read(new ByteReader(stored.absent())),
        Version.read(new ByteReader(stored.present())),
        stored.cell());
  }

  /** By field id, those that the rules hold. */
  public static Map<Integer, OlderValue> of(TableRules rules) {
    Map<Integer, OlderValue> values = new HashMap<>();
    rules
        .named(TableRules.OLDER_VALUE)
        .forEach((id, text) -> values.put(Integer.valueOf(id), read(text)));
    return values;
  }

  public String encode() {
    return Json.write(
        new Stored(FORMAT, absent == null ? null : absent.toBytes(), present.toBytes(), cell));
  }

  /** Whether the row of this change gets the value, given whether it has one of its own. */
  public boolean covers(Version change, boolean hasValue) {
    return hasValue
        ? absent != null && !Ordering.cameBefore(absent, change)
        : Ordering.cameBefore(change, present);
  }

  /** As above, by the source's time alone. */
  public boolean covers(long sourceMicros, boolean hasValue) {
    return hasValue
        ? absent != null && sourceMicros < absent.sourceMicros()
        : sourceMicros <= present.sourceMicros();
  }

  public byte[] cell() {
    return cell.clone();
  }

  /** As Iceberg's generic records hold it. */
  public @Nullable Object value(Type type) {
    ByteWriter row = new ByteWriter();
    row.writeUnsigned(1);
    row.writeRaw(cell, 0, cell.length);
    return new CellRecords(Types.StructType.of(NestedField.optional(1, "value", type)))
        .read(row.view())
        .get(0);
  }

  public OlderValue withValue(Type type, @Nullable Object value) {
    ByteWriter out = new ByteWriter();
    RecordCells.write(out, type, value);
    return new OlderValue(absent, present, out.toBytes());
  }
}

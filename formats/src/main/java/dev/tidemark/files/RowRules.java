package dev.tidemark.files;

import dev.tidemark.change.Version;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.event.Clocks;
import java.io.Serializable;
import java.util.List;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * What a file's plain rows say beyond their own values.
 *
 * @param versionColumn orders the rows, in place of the time at which they are sent
 * @param replaceBy the columns of the groups that the file holds whole
 * @param complete whether the file holds the whole table
 */
public record RowRules(@Nullable String versionColumn, List<String> replaceBy, boolean complete)
    implements Serializable {
  public static final RowRules NONE = new RowRules(null, List.of(), false);

  /** Added to a version column's value, which makes it a position above zero. */
  private static final long VERSION_BIAS = 1L << 62;

  public RowRules {
    replaceBy = replaceBy.stream().map(String::strip).distinct().toList();
    if (complete && !replaceBy.isEmpty()) {
      throw TidemarkException.refused(
          "--complete says that the file holds the whole table, and --replace-by that it holds some"
              + " groups. Give one of them.");
    }
  }

  /** Whether rows that the file lacks are deleted. */
  public boolean deletesAbsent() {
    return complete || !replaceBy.isEmpty();
  }

  /**
   * A value of a version column as a position. {@code value} is as a cell holds it. A stored row
   * may hold one beyond the limit, which gets the nearest position.
   */
  public static long position(Type type, long value) {
    long most = (VERSION_BIAS - 1) / unit(type);
    return VERSION_BIAS + Math.max(-most, Math.min(most, value)) * unit(type);
  }

  static boolean hasPosition(Type type, long value) {
    return (position(type, value) - VERSION_BIAS) / unit(type) == value;
  }

  /** Dates count in microseconds, as times do. */
  private static long unit(Type type) {
    return type.typeId() == Type.TypeID.DATE ? Dates.MICROS_A_DAY : 1;
  }

  /**
   * Those of a file's record, whose numbers start at 0.
   *
   * @param position that of its version column, or 0 if the time of sending dates it
   * @param isTime whether that column holds dates or times
   */
  public Clocks clocks(long number, long stampMicros, long position, boolean isTime) {
    boolean byColumn = position != 0;
    return new Clocks(
        byColumn ? Version.COLUMN : Version.PLAIN_LOG,
        position,
        position,
        byColumn && deletesAbsent() ? 1 : 0,
        (int) number + 2, // A printed row counts from 1, and a version holds one more.
        !byColumn ? stampMicros : isTime ? position - VERSION_BIAS : 0,
        stampMicros * 1000,
        0,
        0,
        Clocks.Mark.STREAMED);
  }

  /** Whether a {@link RowEvent} that was printed as this is dated by a version column. */
  public static boolean datesEvent(String event) {
    return event.contains("\"connector\":\"tidemark\",\"lsn\":");
  }
}

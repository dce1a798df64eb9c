package dev.tidemark.fileformats;

import dev.tidemark.common.TidemarkException;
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
  public static final long VERSION_BIAS = 1L << 62;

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

  /** A value of a version column as a position. {@code value} is as a cell holds it. */
  public static long position(Type type, long value) {
    return Math.addExact(
        VERSION_BIAS,
        type.typeId() == Type.TypeID.DATE ? Math.multiplyExact(value, 86_400_000_000L) : value);
  }

  /** The members of an event's {@code source} that date it by a version column. */
  public String clocks(long position, boolean isTime) {
    return "\"lsn\":"
        + position
        + (isTime ? ",\"ts_us\":" + (position - VERSION_BIAS) : "")
        + (deletesAbsent() ? ",\"pos\":1" : "");
  }

  /** Whether an event has such {@link #clocks}. */
  public static boolean datesEvent(String event) {
    return event.contains("\"connector\":\"tidemark\",\"lsn\":");
  }
}

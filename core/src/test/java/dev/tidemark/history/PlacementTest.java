package dev.tidemark.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.change.Version;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.history.RowVersion.Role;
import dev.tidemark.merge.StoredRow;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class PlacementTest {
  private static final List<Types.NestedField> KEY =
      List.of(Types.NestedField.required(1, "id", Types.BinaryType.get()));

  private final Placement placement = new Placement(KEY, List.of(), Long.MIN_VALUE);

  @Test
  void theRedeliveryOfAnUndoneInsertAddsNoSecondDelete() {
    Version insert = new Version(Version.STREAMED, 9, 9, 0, 100, 100_000, 0, 7, 3, 100, 42);
    Version atUndo =
        new Version(Version.STREAMED, 0, 0, 0, 500, 500_000, 0, 0, 0, 500, Change.DELETE);
    RowVersion created = version(Role.STORED, RowVersion.CREATE, "1", insert);
    RowVersion removed = version(Role.STORED, RowVersion.DELETE, "2", atUndo);
    RowVersion again = version(Role.LATE, RowVersion.CREATE, "", insert);

    assertThat(
            placement.of(
                List.of(again, created, removed), insert.undone(Version.UNKNOWN, 499), false))
        .containsExactly(created, removed);
  }

  @Test
  void aTruncateDoesNotEndTheRowThatAnUndoHasBroughtBackFromIt() {
    Version insert = streamed(1, 42);
    Version truncate = streamed(2, Change.TRUNCATE);
    Version update = streamed(9, 43);
    List<RowVersion> stored =
        List.of(
            version(Role.STORED, RowVersion.CREATE, "1", insert),
            version(Role.STORED, RowVersion.DELETE, "2", truncate),
            version(Role.STORED, RowVersion.UPDATE, "3", insert.undone(insert, 5)),
            version(Role.STORED, RowVersion.UPDATE, "4", update));

    assertThat(new Placement(KEY, List.of(truncate), Long.MIN_VALUE).of(stored, update, true))
        .isEqualTo(stored);
  }

  private static Version streamed(long at, int content) {
    return new Version(Version.STREAMED, at, at, 0, at, at * 1000, 0, 7, at, at, content);
  }

  private static RowVersion version(Role role, String op, String order, Version version) {
    ByteWriter key = new ByteWriter();
    Cells.writeBlock(key, new byte[] {1});
    return new RowVersion(
        role,
        ByteBuffer.wrap(key.toBytes()),
        op,
        version.micros(),
        order,
        new StoredRow(version, Map.of(1, key.toBytes()), Map.of()));
  }
}

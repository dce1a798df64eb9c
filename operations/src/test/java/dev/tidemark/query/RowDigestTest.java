package dev.tidemark.query;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.Lake;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RowDigestTest {
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              required(1, "id", Types.IntegerType.get()),
              optional(2, "name", Types.StringType.get()),
              optional(3, "_cdc_version", Types.BinaryType.get())),
          Set.of(1));
  private static final String A = "{\"id\":1,\"name\":\"a\"}";
  private static final String B = "{\"id\":2}";

  private Lake lake;
  private int tables;

  @BeforeEach
  void open(@TempDir Path home) {
    lake = new Lake(home, Map.of());
    lake.checkWritable();
  }

  @AfterEach
  void close() {
    lake.close();
  }

  @Test
  void ignoresOrderAndBookkeeping() {
    assertThat(digest(A, B)).isEqualTo(digest("{\"id\":2,\"_cdc_version\":\"01\"}", A));
  }

  @Test
  void tellsApartNullFromEmptyAndOneDoubledRowFromAnother() {
    assertThat(
            List.of(
                digest(A, B),
                digest(A, "{\"id\":2,\"name\":\"\"}"),
                digest(A, A, A, B),
                digest(A, B, B, B)))
        .extracting(RowDigest::digest)
        .doesNotHaveDuplicates();
  }

  @Test
  void tellsWhichColumnHoldsAValueAndOutlastsWidening() {
    SpelledTable rows = SpelledTable.create(lake, "silver.wide", SCHEMA);
    rows.append(A);
    RowDigest before = RowDigest.of(rows.table());
    rows.table()
        .updateSchema()
        .updateColumn("id", Types.LongType.get())
        .addColumn("other", Types.StringType.get())
        .moveFirst("name")
        .commit();
    assertThat(RowDigest.of(rows.table())).isEqualTo(before);
    rows.table().updateSchema().renameColumn("name", "note").commit();
    assertThat(RowDigest.of(rows.table())).isNotEqualTo(before);
  }

  @Test
  void digestsAndCountsOnlyLiveRowsOfTheGivenSnapshot() throws IOException {
    SpelledTable rows = SpelledTable.create(lake, "silver.live", SCHEMA);
    DataFile file = rows.append(A, B, "{\"id\":3}");
    Snapshot first = rows.table().currentSnapshot();
    rows.deletePosition(file, 2);
    rows.deletePosition(file, 2);
    assertThat(RowCount.of(rows.table(), rows.table().currentSnapshot())).isEqualTo(2);
    rows.deleteKey(B);

    assertThat(RowCount.of(rows.table(), rows.table().currentSnapshot())).isEqualTo(1);
    assertThat(RowDigest.of(rows.table())).isEqualTo(digest(A));
    assertThat(RowDigest.of(rows.table(), first).rows()).isEqualTo(3);
    assertThat(RowDigest.of(rows.table(), null).rows()).isZero();
  }

  private RowDigest digest(String... rows) {
    SpelledTable table = SpelledTable.create(lake, "silver.t" + tables++, SCHEMA);
    table.append(rows);
    return RowDigest.of(table.table());
  }
}

package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A table of format 3 that Tidemark and Spark both delete from, as Spark and PyIceberg read it. */
@Tag("slow")
@Tag("format3")
@ExtendWith(Lakehouse.Shared.class)
class DeletionVectorsIT {
  private static final String TABLE = "vectors.rows";

  @Test
  void bothEnginesKeepEachOthersDeletesAndRowIds(Lakehouse lake) throws Exception {
    Path python = Child.tool("pyiceberg").resolve("bin/python");
    String settings =
        "--config="
            + Files.writeString(
                lake.folder.resolve("vectors.yaml"),
                "table-properties: {format-version: 3, write.delete.mode: merge-on-read,"
                    + " tidemark.maintenance.min-input-files: 2}");
    String header = "op,InvoiceNo,Quantity\n";
    lake.apply(
        TABLE,
        header + "I,A,1\nI,B,1\nI,C,1\nI,D,1\n",
        settings,
        "--no-maintenance",
        "--parallelism=1");
    lake.apply(
        TABLE, header + "U,A,2\nI,E,2\nI,F,2\nI,G,2\n", "--no-maintenance", "--parallelism=1");
    // Spark puts the vectors of both data files into one file.
    lake.spark.sql("DELETE FROM lakehouse." + TABLE + " WHERE InvoiceNo IN ('B', 'E')");
    lake.apply(TABLE, header + "D,F,\nU,A,3\n", "--no-maintenance", "--parallelism=1");

    String query =
        "SELECT InvoiceNo, Quantity, _row_id, _last_updated_sequence_number FROM lakehouse."
            + TABLE
            + " ORDER BY 1";
    List<Row> before = lake.spark.sql(query).collectAsList();
    assertThat(before)
        .extracting(row -> row.get(0) + "" + row.get(1))
        .containsExactly("A3", "C1", "D1", "G2");
    try (Child reader =
        Child.start(
            lake.folder,
            List.of(
                python.toString(),
                "target/test-classes/read_table.py",
                lake.catalogFile.toString(),
                TABLE))) {
      assertThat(reader.result())
          .extracting(
              line -> line.replaceAll(".*\"InvoiceNo\": \"(.)\", \"Quantity\": (.).*", "$1$2"))
          .containsExactlyInAnyOrder("A3", "C1", "D1", "G2");
    }

    lake.finish("compact", "--table", TABLE);
    assertThat(lake.spark.table("lakehouse." + TABLE + ".files").count()).isEqualTo(1);
    assertThat(lake.spark.sql(query).collectAsList()).isEqualTo(before);
  }
}

package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs the statements of docs/guides/history.md on Spark. */
@Tag("slow")
@ExtendWith(Lakehouse.Shared.class)
class HistorySqlIT {
  @Test
  void theDocumentedStatementsGiveTheRowsOfTheirTime(Lakehouse lake) throws Exception {
    String header = "op,CustomerID,Country,Changed\n";
    lake.apply(
        "silver.customers",
        header + "U,1,Spain,2025-03-03 00:00:00\nD,2,,2025-03-02 00:00:00\n",
        "--key=CustomerID",
        "--history",
        "--version-column=Changed");
    lake.apply(
        "silver.customers",
        header + "U,1,France,2025-03-01 00:00:00\nU,2,Norway,2025-03-01 00:00:00\n",
        "--version-column=Changed");
    lake.apply(
        "silver.sales",
        "InvoiceNo,CustomerID,InvoiceDate\n"
            + "A,1,2025-03-02 10:00:00\n"
            + "B,1,2025-03-03 00:00:00\n"
            + "C,2,2025-03-01 12:00:00\n"
            + "D,2,2025-03-04 00:00:00\n");

    String[] statements =
        StringUtils.substringsBetween(
            Files.readString(Child.ROOT.resolve("docs/guides/history.md")), "```sql", ";");

    assertThat(
            Stream.of(statements)
                .map(
                    sql ->
                        lake.spark.sql(sql).collectAsList().stream()
                            .map(row -> row.mkString(" "))
                            .sorted()
                            .toList()))
        .containsExactly(
            List.of(), List.of("1 France"), List.of("A France", "B Spain", "C Norway"));
  }
}

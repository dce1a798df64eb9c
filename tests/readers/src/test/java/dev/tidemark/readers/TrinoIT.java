package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs the statements of docs/guides/query.md on Trino. */
@Tag("slow")
@ExtendWith(Lakehouse.Shared.class)
class TrinoIT {
  private static final String TABLE = "silver.online_retail";

  @Test
  void theDocumentedStatementsRun(Lakehouse lake) throws Exception {
    String header = "op,InvoiceNo,Country,Quantity\n";
    lake.apply(TABLE, header + "I,A,Spain,1\nI,B,Spain,2\nI,C,Peru,3\n");
    lake.finish("tag", "year_end", "--table", TABLE);
    lake.apply(TABLE, header + "U,A,Spain,10\n", "--no-maintenance");
    lake.apply(TABLE, header + "D,C,,\nU,B,Chile,20\n", "--no-maintenance", "--deletes=equality");
    lake.trino().awaitReady(TABLE);

    List<List<String>> results = new ArrayList<>();
    for (String sql :
        StringUtils.substringBetween(Trino.documented(), "```sql", ";\n```").split(";", -1)) {
      results.add(
          lake.trino().query(sql).stream()
              .map(row -> row.valueStream().map(JsonNode::asText).collect(Collectors.joining(" ")))
              .sorted()
              .toList());
    }
    assertThat(results)
        .containsExactly(
            List.of("Chile 20", "Spain 10"),
            List.of("append", "overwrite", "overwrite"),
            List.of("A 1", "B 2", "C 3"));
  }
}

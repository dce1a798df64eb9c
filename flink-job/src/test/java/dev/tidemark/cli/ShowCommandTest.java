package dev.tidemark.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.common.Json;
import dev.tidemark.query.SpelledTable;
import dev.tidemark.table.Companions;
import dev.tidemark.table.Lake;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commands that print a table: show and rejects. */
class ShowCommandTest {
  private static final Schema NOTES =
      new Schema(
          List.of(
              required(1, "id", Types.IntegerType.get()),
              optional(2, "note", Types.StringType.get())),
          Set.of(1));
  private static final Schema SALES =
      new Schema(
          List.of(
              required(1, "id", Types.IntegerType.get()),
              optional(2, "Country", Types.StringType.get()),
              optional(3, "unit price", Types.DecimalType.of(6, 2)),
              optional(4, "sold", Types.TimestampType.withoutZone()),
              optional(5, "weight", Types.DoubleType.get()),
              optional(6, "tags", Types.ListType.ofOptional(8, Types.StringType.get())),
              optional(7, "_cdc_version", Types.BinaryType.get())),
          Set.of(1));
  private static final String CHILE =
      "{\"id\":2,\"Country\":\"Chile\",\"unit"
          + " price\":\"1.50\",\"sold\":\"2024-03-02T09:01:00.000000\",\"weight\":0.5,\"tags\":[\"a\",null]}";

  @TempDir static Path home;
  private static Lake lake;

  private record Result(int status, String out, String err) {}

  @BeforeAll
  static void fill() {
    lake = new Lake(home, Map.of());
    lake.checkWritable();
    SpelledTable sales = SpelledTable.create(lake, "silver.online_retail", SALES);
    sales.append(
        "{\"id\":10,\"Country\":\"New Zealand\",\"unit"
            + " price\":\"-3.00\",\"sold\":\"2024-03-05T00:00:00\",\"weight\":\"NaN\",\"_cdc_version\":\"01ff\"}",
        CHILE);
    sales.append(
        "{\"id\":-1}",
        "{\"id\":3,\"Country\":\"Côte d'Ivoire\",\"unit price\":\"20.00\",\"weight\":12345678.9}");
  }

  @AfterAll
  static void close() {
    lake.close();
  }

  @Test
  void alignsTheDefaultTableSortedByKey() {
    assertThat(run("show").out)
        .isEqualToNormalizingNewlines(
            """
            id  Country        unit price  sold                     weight  tags
            --  -------------  ----------  -------------------  ----------  ----------
            -1  NULL                 NULL  NULL                       NULL  NULL
             2  Chile                1.50  2024-03-02 09:01:00         0.5  ["a",null]
             3  Côte d'Ivoire       20.00  NULL                 12345678.9  NULL
            10  New Zealand         -3.00  2024-03-05 00:00:00         NaN  NULL
            4 rows
            """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          id>=3                                      | 3 10
          country = New Zealand                      | 10
          Country != Chile                           | 3 10
          Country < D                                | 2 3
          Country = 'Côte d''Ivoire'                 | 3
          Country IS NULL                            | -1
          tags is not null                           | 2
          Country in (Chile, "New Zealand")          | 2 10
          Country NOT IN (Chile)                     | 3 10
          "unit price" IN (1.5, 20, 0.001)           | 2 3
          `unit price` < 1.505                       | 2 10
          sold >= 2024-03-02 09:02                   | 10
          sold < 2024-03-05                          | 2
          sold = 2024-03-02T10:01+01:00              | 2
          weight > 0.5                               | 3
          id < 99999999999 AND id > 3                | 10
          id = -1 OR id > 2 AND Country = Chile      | -1
          (id = -1 OR id >= 2) AND (Country = Chile) | 2
          """)
  void filtersAsSqlWould(String condition, String ids) {
    JsonNode result = Json.read(run("show", "--json", "--where", condition).out, JsonNode.class);
    assertThat(String.join(" ", result.get("rows").findValuesAsText("id"))).isEqualTo(ids);
    assertThat(run("show", "--count", "--where", condition).out.strip())
        .isEqualTo("" + ids.split(" ").length);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          --where  | Contry = Chile     | Did you mean Country?
          --where  | id = many          | a whole number
          --where  | sold > 2024-02-30  | a time such as
          --where  | Country = NULL     | IS NULL
          --where  | Country = 'Chile   | a closing '
          --where  | id => 3            | expected a value
          --where  | id = 1 AND         | a column's name
          --where  | tags = a           | only with IS NULL
          --as-of  | 12345              | no snapshot 12345
          --as-of  | yesterday          | an age such as 10m
          --as-of  | 2d                 | Its oldest is of
          --limit  | -1                 | 0 or more
          --table  | silver.onlin_retail | Did you mean silver.online_retail?
          """)
  void refusesWithTheRemedy(String option, String value, String remedy) {
    Result result = run("show", option, value);
    assertThat(result.status).isEqualTo(2);
    assertThat(result.err).contains(remedy);
  }

  @Test
  void givesBookkeepingOnlyOnRequest() {
    assertThat(run("show", "--format", "jsonl", "--where", "id > 0", "--where", "id < 3").out)
        .isEqualTo(CHILE + "\n");
    assertThat(run("show", "--format", "jsonl", "--bookkeeping").out)
        .contains("\"_cdc_version\":\"01ff\"");
  }

  @Test
  void keepsTextFromActingInATerminalOrASpreadsheet() {
    List<String> notes = List.of("", "=1+1", "-5", "-5+A1", "a,\"b\"\n\u001b[2J", "@x", "'=x");
    SpelledTable table = SpelledTable.create(lake, "silver.text", NOTES);
    table.append("{\"id\":-7}");
    table.append(
        IntStream.range(0, notes.size())
            .mapToObj(i -> Json.write(Map.of("id", i, "note", notes.get(i))))
            .toArray(String[]::new));

    assertThat(run("show", "--table", "silver.text", "--format", "csv").out)
        .isEqualTo(
            "id,note\r\n"
                + "-7,\r\n"
                + "0,\"\"\r\n"
                + "1,'=1+1\r\n"
                + "2,-5\r\n"
                + "3,'-5+A1\r\n"
                + "4,\"a,\"\"b\"\"\n"
                + "\u001b[2J\"\r\n"
                + "5,'@x\r\n"
                + "6,''=x\r\n");
    assertThat(run("show", "--table", "silver.text", "--format", "csv", "--keep-formulas").out)
        .contains("1,=1+1\r\n");
    assertThat(run("show", "--table", "silver.text").out)
        .contains("\\n\\u001b[2J")
        .doesNotContain("\u001b");
  }

  @Test
  void limitsOnlyTheAlignedTableByDefault() {
    SpelledTable.create(lake, "silver.many", NOTES)
        .append(
            IntStream.range(0, 150)
                .mapToObj(i -> "{\"id\":" + (149 - i) + "}")
                .toArray(String[]::new));

    assertThat(run("show", "--table", "silver.many").out)
        .contains("99  NULL", "The first 100 of 150 rows")
        .doesNotContain("100  NULL");
    assertThat(run("show", "--table", "silver.many", "--format", "csv").out).hasLineCount(151);
    assertThat(run("show", "--table", "silver.many", "--format", "csv", "--limit", "1").out)
        .isEqualTo("id,note\r\n0,\r\n");
  }

  @Test
  void findsAnOldStateByIdTagOrTimeWhenOnlyItsTagIsLeft() {
    SpelledTable rows = SpelledTable.create(lake, "silver.history", NOTES);
    Table table = rows.table();
    rows.append("{\"id\":1}");
    Snapshot first = table.currentSnapshot();
    table.manageSnapshots().createTag("hour-09", first.snapshotId()).commit();
    await().until(() -> System.currentTimeMillis() > first.timestampMillis() + 1);
    rows.append("{\"id\":2}");
    Snapshot second = table.currentSnapshot();
    await().until(() -> System.currentTimeMillis() > second.timestampMillis() + 1);
    table.updateSchema().addColumn("added", Types.StringType.get()).commit();
    rows.append("{\"id\":3,\"added\":\"x\"}");
    table.expireSnapshots().expireOlderThan(second.timestampMillis() + 1).commit();

    for (String when :
        List.of(
            "" + first.snapshotId(),
            "hour-09",
            Instant.ofEpochMilli(second.timestampMillis()).toString())) {
      assertThat(run("show", "--table", "silver.history", "--format", "csv", "--as-of", when).out)
          .isEqualTo("id,note\r\n1,\r\n");
    }
    assertThat(run("show", "--table", "silver.history", "--count", "--as-of", "0s").out.strip())
        .isEqualTo("3");
  }

  @Test
  void exportsRejectsAsOneLineEachWithNoByteLost(@TempDir Path folder) throws IOException {
    SpelledTable.create(lake, "silver.bad", NOTES);
    assertThat(run("rejects", "--table", "silver.bad").out).contains("no rejected records");
    SpelledTable.create(lake, "silver.bad__rejects", Companions.REJECTS)
        .append(
            reject(10, new byte[] {(byte) 0xff, 'a'}),
            reject(2, "{\"op\":\n 1.10}".getBytes(UTF_8)),
            reject(3, "{\"cut".getBytes(UTF_8)));
    Path file = folder.resolve("bad.jsonl");

    assertThat(run("rejects", "--table", "silver.bad", "--export", file.toString()).out)
        .contains("3 rejected records");
    assertThat(Files.readAllLines(file))
        .satisfiesExactly(
            line ->
                assertThat(line)
                    .startsWith(
                        "{\"key\":null,\"value\":{\"op\": "
                            + " 1.10},\"topic\":\"t\",\"partition\":0,\"offset\":2,"),
            line -> assertThat(line).contains("\"value\":\"{\\\"cut\"", "\"reason\":\"broken\""),
            line -> assertThat(line).contains("\"value_base64\":\"/2E=\""));
    assertThat(
            Json.read(run("rejects", "--table", "silver.bad", "--json").out, JsonNode.class)
                .get("rejects"))
        .hasSize(3);
    assertThat(run("rejects", "--table", "silver.bad").out).contains("broken").hasLineCount(6);
    assertThat(
            run(
                    "rejects",
                    "--table",
                    "silver.bad",
                    "--export",
                    folder.resolve("no/file").toString())
                .status)
        .isEqualTo(2);
  }

  private static String reject(long offset, byte[] value) {
    return Json.write(
        Map.of(
            "topic",
            "t",
            "partition",
            0,
            "offset",
            offset,
            "value",
            HexFormat.of().formatHex(value),
            "reason",
            "broken",
            "rejected_at",
            "2024-03-02T09:01:00Z",
            "_cdc_stream",
            "s"));
  }

  private static Result run(String... args) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    String[] all =
        Stream.concat(Stream.of(args), Stream.of("--home", home.toString())).toArray(String[]::new);
    int status = new Cli(new PrintWriter(out), new PrintWriter(err), new Cli.Host() {}).run(all);
    return new Result(status, out.toString(), err.toString());
  }
}

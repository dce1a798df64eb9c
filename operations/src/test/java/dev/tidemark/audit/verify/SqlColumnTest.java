package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.audit.verify.SqlReading.SqlType;
import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import java.util.Map;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The forms that only a connector gives. Those of the job are tested against real databases. */
class SqlColumnTest {
  private static final Map<String, ColumnType> COLUMNS =
      Map.of(
          "bits",
          new ColumnType(Types.BinaryType.get(), Form.BITS),
          "hashed",
          new ColumnType(Types.StringType.get(), Form.HASHED),
          "map",
          ColumnType.of(
              Types.MapType.ofOptional(2, 3, Types.StringType.get(), Types.StringType.get())),
          "geometry",
          ColumnType.of(
              Types.StructType.of(
                  NestedField.optional(2, "wkb", Types.BinaryType.get()),
                  NestedField.optional(3, "srid", Types.IntegerType.get()))));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          numeric_out   | ``       | 1.50   | string | "1.5"  | "1.51"
          numeric_out   | ``       | 1.50   | hashed | "1.5"  | "1.500"
          numeric_out   | ``       | 1.50   | string | "AJY=" | "AJc="
          numeric_out   | ``       | NaN    | string | "NAN"  | "0"
          numeric_out   | ``       | 0.12345678901234567891 | double | 0.12345678901234568 | 0.1234567890123457
          byteaout      | ``       | \\xfbff | string | "+/8=" | "+/4="
          byteaout      | ``       | \\xfbff | string | "-_8=" | "fbfe"
          bit_out       | ``       | 000000011 | bits   | "0003" | "0300"
          bit_out       | ``       | 000000011 | binary | "03"   | "0003"
          varbit_out    | ``       | 11     | bits   | "000003" | "0300"
          date_out      | 00000001 | 2000-01-02 | int | 10958 | 10957
          timestamp_out | 00000000000003e8 | ? | long | 946684800001 | 946684800000
          timestamp_out | 00000000000003e9 | ? | timestamp | "2000-01-01T00:00:00.001001" | "2000-01-01T00:00:00.001000"
          timestamptz_out | 000000000007a120 | ? | hashed | "2000-01-01T00:00:00.5Z" | "2000-01-01T00:00:00Z"
          timetz_out    | 000000000007a120fffff1f0 | ? | string | "23:00:00.500000Z" | "00:00:00.5Z"
          interval_out  | 00000000000000000000000000000001 | 1 mon | long | 2629800000000 | 2592000000000
          interval_out  | 00000000000f4241000000020000000d | ? | string | "P1Y1M2DT0H0M1.000001S" | "P1Y1M2DT0H0M1S"
          range_out     | ``       | ["2024-01-01 00:00:00+00",) | string | "[\\"2024-01-01 05:30:00+05:30\\",)" | "[\\"2024-01-01 00:00:00+01\\",)"
          hstore_out    | {"a": "1.0", "b": null} | ? | string | "{\\"b\\":null,\\"a\\":\\"1.0\\"}" | "{\\"a\\":\\"1.0\\"}"
          hstore_out    | {"a": "1.0"} | ? | map | {"a":"1.0"} | {"a":"1"}
          json_out      | ``       | [1, 2] | string | "[1, 2]" | "[1,2]"
          LWGEOM_out    | ``       | 0101000020E6100000 | geometry | {"wkb":"0101000020e6100000","srid":4326} | {"wkb":"0101000020e6100000","srid":null}
          tsvectorout   | ``       | ab     | binary | "6162" | "ab"
          """)
  void takesEachModeOfPostgresAndNoOtherValue(
      String output, String second, String text, String column, String right, String wrong)
      throws Exception {
    SqlType type = new PostgresReading(false).type(output, 2);

    assertThat(takes(type, second + "\n" + text, column, right)).isTrue();
    assertThat(takes(type, second + "\n" + text, column, wrong)).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          float      | 1.100000023841858 | double | 1.1 | 1.1000002
          tinyint(1) | 1          | boolean | true   | false
          json       | {"a": 1e3} | string  | "{\\"a\\":1000.0}" | "{\\"a\\":\\"1000\\"}"
          date       | 2020-00-15 | date    | null   | "1970-01-01"
          date       | 2020-02-30 | string  | "2020-02-30" | "2020-03-01"
          """)
  void takesEachModeOfMySqlAndNoOtherValue(
      String declared, String text, String column, String right, String wrong) throws Exception {
    SqlType type = new MySqlReading(false).type(declared);

    assertThat(takes(type, text, column, right)).isTrue();
    assertThat(takes(type, text, column, wrong)).isFalse();
  }

  @Test
  void whatAConnectorLosesIsADifferenceWhereTheJobReadsTheDatabase() throws Exception {
    SqlType interval = new PostgresReading(true).type("interval_out", 2);

    assertThat(takes(interval, "0".repeat(31) + "1\n1 mon", "long", "2629800000000")).isFalse();
    assertThat(takes(new PostgresReading(true).type("varbit_out", 2), "\n1", "string", "\"01\""))
        .isFalse();
    assertThat(takes(new MySqlReading(true).type("date"), "2020-00-15", "date", "null")).isFalse();
  }

  private static boolean takes(SqlType type, String selected, String column, String json)
      throws Exception {
    ColumnType held = COLUMNS.containsKey(column) ? COLUMNS.get(column) : ColumnType.parse(column);
    SqlColumn sql =
        new SqlColumn(NestedField.optional(1, "c", held.type(), held.form().comment()), "c", type);
    JsonNode value = Trees.unpack(json.getBytes(UTF_8), JsonNode.class);
    return sql.spellings(selected.getBytes(UTF_8)).stream()
        .anyMatch(spelling -> sql.likeness().same(spelling, value));
  }
}

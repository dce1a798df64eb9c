package dev.tidemark.debezium;

import static dev.tidemark.debezium.Decoding.bare;
import static dev.tidemark.debezium.Decoding.typed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.TidemarkException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TypesTest {
  private static final String DECIMAL =
      "'type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':";

  @ParameterizedTest(name = "{1} {2}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          int32  | time.Time           | 1                          | string 00:00:00.001000
          int64  | time.MicroTime      | -3020399000000             | string -838:59:59.000000
          int64  | time.MicroTime      | 86400000000                | string 24:00:00.000000
          int64  | time.NanoTime       | 1000000001                 | string 00:00:01.000000001
          string | time.IsoTime        | '13:45:59.5Z'              | string 13:45:59.500000
          string | time.ZonedTime      | '13:45:59Z'                | string 13:45:59Z
          string | time.IsoDate        | '2024-02-29Z'              | date 2024-02-29
          string | time.IsoTimestamp   | '2024-02-29T13:45:59.1Z'   | timestamp 2024-02-29T13:45:59.100
          int64  | time.NanoTimestamp  | -1000                      | timestamp 1969-12-31T23:59:59.999999
          int64  | time.Timestamp      | 9223372036825200000        | timestamp 9999-12-31T23:59:59.999999
          int64  | time.Timestamp      | -9223372036832400          | timestamp 0001-01-01T00:00
          int64  | time.MicroTimestamp | -9223372036832400000       | timestamp 0001-01-01T00:00
          int64  | time.NanoTimestamp  | -29575808000               | timestamp 9999-12-31T23:59:59.999999
          int64  | time.NanoTimestamp  | 22375808000                | timestamp 0001-01-01T00:00
          int64  | time.Timestamp      | 22375808000                | timestamp 1970-09-16T23:30:08
          string | time.IsoTimestamp   | '+294247-01-10T04:00:25.2Z'| timestamp 9999-12-31T23:59:59.999999
          string | time.IsoTimestamp   | '-290308-12-21T19:59:27.6Z'| timestamp 0001-01-01T00:00
          int32  | time.Date           | -625821272                 | date 0001-01-01
          int32  | time.Date           | -622191233                 | date 9999-12-31
          int32  | time.Date           | -2440588                   | date -4713-11-24
          string | time.IsoDate        | '+292269055-12-03Z'        | date 0001-01-01
          string | time.IsoDate        | '-5877611-06-21Z'          | date 9999-12-31
          string | time.ZonedTimestamp | '2024-02-29T13:45:59+05:30'| timestamptz 2024-02-29T08:15:59
          int64  | time.MicroDuration  | 12                         | long 12
          string | time.Interval       | 'P1Y2M'                    | string P1Y2M
          bytes  | data.Bits           | 'AQI='                     | binary 0201
          double | none                | 'NaN'                      | double NaN
          float  | none                | '-Infinity'                | float -Infinity
          string | none                | '__debezium_unavailable_value' | string unchanged
          """)
  void logicalTypesAreExact(String type, String name, String value, String expected) {
    assertThat(
            new Decoding()
                .send(typed("'type':'" + type + "','name':'io.debezium." + name + "'", value))
                .column())
        .isEqualTo(expected);
  }

  @ParameterizedTest(name = "{0} {1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'type':'int32','default':7 | null | int null
          'type':'bytes','name':'io.debezium.data.Bits','parameters':{'length':'20'} | 'AQ==' | binary 000001
          'type':'bytes','name':'io.debezium.data.Bits','parameters':{'length':'2147483647'} | 'AQI=' | binary 0201
          'type':'map','keys':{'type':'string'},'values':{'type':'int32'} | {'a':1,'b':null} | map<string, int> [a, 1, b, null]
          'type':'map','keys':{'type':'int32'},'values':{'type':'boolean'} | [[1,true]] | map<int, boolean> [1, true]
          'type':'array','items':{'type':'int32','name':'io.debezium.time.Date'} | [1,null] | list<date> [1970-01-02, null]
          'type':'array','items':{'type':'string'} | ['__debezium_unavailable_value'] | list<string> unchanged
          'type':'struct','fields':[{'field':'wkb','type':'bytes'},{'field':'srid','type':'int32'}] | {'srid':4326,'wkb':'AQ=='} | struct<wkb: optional binary, srid: optional int> [01, 4326]
          """)
  void nestedTypesAndNullsAreKept(String schema, String value, String expected) {
    assertThat(new Decoding().send(typed(schema, value)).column()).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"IsoTimestamp,''", "ZonedTimestamp,Z"})
  void aSeventhDigitMakesANewColumnText(String name, String zone) {
    String schema = "'type':'string','name':'io.debezium.time." + name + "'";
    Decoding decoding = new Decoding().send(typed(schema, "'2025-02-03T08:00:00.5Z'"));
    assertThat(decoding.send(typed(schema, "'2025-02-03T08:00:00.5000061Z'")).column())
        .isEqualTo("string 2025-02-03T08:00:00.500006100" + zone);
    assertThat(decoding.send(typed(schema, "'2025-02-03T08:00Z'")).column())
        .isEqualTo("string 2025-02-03T08:00:00.000000" + zone);
  }

  @Test
  void decimalsKeepTheirScaleOrBecomeText() {
    assertThat(new Decoding().send(typed(DECIMAL + "{'scale':'2'}", "12.3")).column())
        .isEqualTo("decimal(38, 2) 12.30");
    assertThat(
            new Decoding()
                .send(typed(DECIMAL + "{'scale':'2','connect.decimal.precision':'65'}", "'BNI='"))
                .column())
        .isEqualTo("string 12.34");
    Decoding narrower =
        new Decoding()
            .send(typed(DECIMAL + "{'scale':'3','connect.decimal.precision':'9'}", "'BNI='"));
    assertThat(
            narrower
                .send(typed(DECIMAL + "{'scale':'2','connect.decimal.precision':'12'}", "'BNI='"))
                .column())
        .isEqualTo("decimal(13, 3) 12.340");
    assertThatThrownBy(
            () ->
                narrower.send(
                    typed(DECIMAL + "{'scale':'4','connect.decimal.precision':'12'}", "'BNI='")))
        .isInstanceOf(TidemarkException.class)
        .hasMessageContainingAll("column v", "decimal(13, 3)", "--column-type");
  }

  @ParameterizedTest(name = "{0} {1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          timestamp            | 1709214359          | timestamp 2024-02-29T13:45:59
          timestamp            | 1709214359000       | timestamp 2024-02-29T13:45:59
          timestamp            | 1709214359000000    | timestamp 2024-02-29T13:45:59
          timestamp            | 1709214359000000000 | timestamp 2024-02-29T13:45:59
          timestamp            | 253402300799000     | timestamp 9999-12-31T23:59:59
          timestamp-us         | 1000000             | timestamp 1970-01-01T00:00:01
          timestamp            | '2010-12-01 08:26:00' | timestamp 2010-12-01T08:26
          time                 | 49559123456         | string 13:45:59.123456
          decimal(12,2)        | 'AeI6'              | decimal(12, 2) 1234.50
          decimal(12,2)        | '1234.5'            | decimal(12, 2) 1234.50
          decimal(12,2)-digits | '1200'              | decimal(12, 2) 1200.00
          string               | 2.50                | string 2.50
          double               | 0.10000000000000001 | double 0.1
          double               | 5.684341886080802E-14 | double 5.6843418860808015E-14
          double-rounded       | 0.100000000000000000001 | double 0.1
          """)
  void declaredTypesReadBareValues(String type, String value, String expected) {
    assertThat(
            new Decoding(List.of("id"), Map.of("v", ColumnType.parse(type)))
                .send(bare(value))
                .column())
        .isEqualTo(expected);
  }

  @ParameterizedTest(name = "{0} {1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          decimal(12,2) | 1.234
          decimal(4,2)  | 100
          decimal(12,2) | 1e999999
          decimal(12,2) | '1200'
          long          | 1.5
          long          | 9223372036854775808
          double        | 9007199254740993
          double        | 1e999
          double        | 1e-999
          double        | 99999999999999.99
          double        | 0.100000000000000000001
          timestamp-ns  | 1
          date          | '2023-02-29'
          boolean       | 2
          """)
  void aValueThatWouldNotBeExactIsRejected(String type, String value) {
    Decoding decoding =
        new Decoding(List.of("id"), Map.of("v", ColumnType.parse(type))).send(bare(value));
    assertThat(decoding.reasons).singleElement().asString().contains("column v");
    assertThat(decoding.schema.schema()).as("a rejected record creates no table").isNull();
  }

  @Test
  void inferredColumnsWaitForAValueAndWiden() {
    Decoding decoding = new Decoding();
    assertThat(decoding.send(bare("null")).column()).isEqualTo("string null");
    assertThat(decoding.send(bare("7")).column()).isEqualTo("int 7");
    assertThat(decoding.send(bare("5000000000")).column()).isEqualTo("long 5000000000");
    assertThat(decoding.send(bare("7")).column()).isEqualTo("long 7");
  }

  @Test
  void oldEventsStillFitAWidenedColumn() {
    Decoding decoding = new Decoding().send(typed("'type':'float'", "0.5"));
    assertThat(decoding.send(typed("'type':'double'", "0.1")).column()).isEqualTo("double 0.1");
    assertThat(decoding.send(typed("'type':'float'", "0.5")).column()).isEqualTo("double 0.5");
  }
}

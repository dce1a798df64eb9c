package dev.tidemark.dialect.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.event.TypedTape;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TextConverterTest {
  private static final TypeMapping USUAL = mapping(Map.of(), "$1.00");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          bool        | f                                | false
          int8        | -9223372036854775808             | -9223372036854775808
          oid         | 4294967295                       | 4294967295
          float4      | 1.1754944e-38                    | 1.1754944E-38
          float8      | -0                               | -0.0
          float8      | -Infinity                        | "-Infinity"
          numeric     | -1.280                           | {"scale":3,"value":"+wA="}
          date        | 1582-10-10                       | -141432
          date        | 0001-02-29 BC                    | -719469
          date        | 5874897-12-31                    | 2145042905
          date        | -infinity                        | -719162
          time        | 24:00:00                         | 86400000000
          time(3)     | 00:00:01.25                      | 1250
          timetz      | 00:30:00.12+01:00:30             | "23:29:30.12Z"
          timestamp   | 1969-12-31 23:59:59.5            | -500000
          timestamp   | infinity                         | 9223372036854775807
          timestamptz | 0044-03-15 01:02:03.5+00 BC      | "-0043-03-15T01:02:03.500Z"
          timestamptz | 10000-01-01 00:00:00+00          | "+10000-01-01T00:00:00Z"
          timestamptz | 2025-01-01 05:30:00+05:30        | "2025-01-01T00:00:00Z"
          timestamptz | -infinity                        | "-infinity"
          interval    | 00:00:08.2                       | 8200000
          interval    | -1 days +00:00:01                | -86399000000
          interval    | -2562047788:00:54.775808         | -9223372036854775808
          bytea       | \\x00ff                          | "AP8="
          bytea       | \\x                              | ""
          bit(17)     | 00000000100000011                | "AwE="
          varbit(1)   | 1                                | true
          varbit(9)   | 0010                             | "0010"
          point       | (1,-2)                           | {"x":1.0,"y":-2.0,"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAADA","srid":null}
          geometry    | 0107000020E610000000000000       | {"wkb":"AQcAACDmEAAAAAAAAA==","srid":4326}
          hstore      | "a"=>NULL, "b"=>"\\""            | "{\\"a\\":null,\\"b\\":\\"\\\\\\"\\"}"
          vector      | [1,0.1]                          | [1.0,0.1]
          sparsevec   | {1:0.5,40000:2}/50000            | {"dimensions":50000,"vector":[[40000,2.0],[1,0.5]]}
          sparsevec   | {}/3                             | {"dimensions":3,"vector":[]}
          text[]      | {}                               | []
          text[]      | {"",NULL,"NULL","a,\\\\\\"}",ä}  | ["",null,"NULL","a,\\\\\\"}","ä"]
          box[]       | {(1,1),(0,0);NULL}               | ["(1,1),(0,0)",null]
          float8[]    | {1,1e+20,NaN}                    | [1,1e+20,"NaN"]
          timetz[]    | {10:00:00.123456+02}             | ["08:00:00.123456Z"]
          interval[]  | {"1 mon"}                        | ["1 mon"]
          int4[][]    | {"{1,NULL}","{}"}                | [[1,null],[]]
          """)
  void aValueIsSpelledAsInAnEvent(String type, String text, String json) {
    assertThat(json(USUAL, type(type), text)).isEqualTo(json);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          numeric     | NaN
          numeric     | -Infinity
          money       | $1.234
          timestamp   | 294276-12-31 23:59:59
          timestamptz | 294247-01-10 04:00:25.2+00
          timetz      | 24:00:00+00
          interval    | 1 mon
          interval    | -1 years +3 days
          interval    | infinity
          interval    | -infinity
          interval    | 2147483647 days
          varbit(1)   | ''
          int4[]      | {{1},{2}}
          int4[]      | [0:1]={1,2}
          numeric[]   | {1,NaN}
          """)
  void whatTheSchemaCannotHoldIsUnfitAsAWhole(String type, String text) {
    TypedTape tape = write(mapping(Map.of(), "$1.000"), type(type), text);

    assertThat(tape.isUnfit(TypedTape.ROOT)).isTrue();
    assertThat(tape.text(TypedTape.ROOT)).isEqualTo(text);
    assertThat(tape.next(TypedTape.ROOT)).isEqualTo(tape.position());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          $1.00      | -$92,233,720,368,547,758.08 | -92233720368547758.08
          1,00 €     | 1.234,50 €                  | 1234.50
          ￥1        | ￥-1,234                    | -1234.00
          د.ك. 1.000 | د.ك. 0.750-                 | -0.75
          HK$1.00    | (HK$5.00)                   | -5.00
          """)
  void moneyIsItsAmountInAnyLocale(String one, String text, BigDecimal amount) {
    assertThat(json(mapping(Map.of(), one), type("money"), text)).isEqualTo(unscaled(amount));
  }

  @Test
  void decimalsAndInstantsAreSpelledAsJavaSpellsThem() {
    Random random = new Random(1);
    PostgresType decimal = type("numeric").modified((30 << 16 | 2) + 4);
    DateTimeFormatter seconds = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss");
    for (int i = 0; i < 2_000; i++) {
      BigDecimal number = BigDecimal.valueOf(random.nextLong() >> random.nextInt(64), 2);
      assertThat(json(USUAL, decimal, number.toPlainString())).isEqualTo(unscaled(number));

      BigDecimal fraction = BigDecimal.valueOf(random.nextInt(10), 1 + random.nextInt(6));
      Instant time = Instant.ofEpochSecond(random.nextInt(), fraction.movePointRight(9).intValue());
      String text =
          seconds.format(time.atOffset(ZoneOffset.UTC))
              + fraction.stripTrailingZeros().toPlainString().substring(1);
      assertThat(json(USUAL, type("timestamptz"), text + "+00")).isEqualTo("\"" + time + "\"");
    }
  }

  @Test
  void theConnectorsSettingsKeepTheirEffect() {
    TypeMapping set =
        mapping(
            Map.of(
                "money.fraction.digits", "3",
                "hstore.handling.mode", "map",
                "interval.handling.mode", "string"),
            "$1.00");

    assertThat(json(set, type("money"), "$1.50")).isEqualTo(unscaled(new BigDecimal("1.500")));
    assertThat(json(set, type("hstore"), "\"a\"=>NULL")).isEqualTo("{\"a\":null}");
    assertThat(json(set, type("interval"), "1 year 2 mons 3 days -04:05:06.78"))
        .isEqualTo("\"P1Y2M3DT-4H-5M-6.78S\"");
    assertThatThrownBy(() -> mapping(Map.of("hstore.handling.mode", "text"), "1"))
        .hasMessageContaining("json or map");
  }

  @Test
  void itTellsWhichTypesBecomeText() {
    assertThat(
            Stream.of(
                    "text",
                    "varchar[]",
                    "int4[]",
                    "interval",
                    "interval[]",
                    "bit(3)",
                    "varbit(3)",
                    "vector",
                    "numeric",
                    "uuid")
                .filter(name -> USUAL.becomesText(type(name))))
        .containsExactly("interval[]", "varbit(3)", "numeric", "uuid");
  }

  static TypeMapping mapping(Map<String, String> settings, String oneInMoney) {
    return new TypeMapping(settings, () -> new MoneyFormat(oneInMoney));
  }

  static PostgresType type(String name) {
    if (name.endsWith("[]")) {
      return new PostgresType("", -1, type(name.substring(0, name.length() - 2)), ',');
    }
    String[] parts = name.split("[()]", 3);
    return new PostgresType(
        parts[0],
        parts.length > 1 ? Integer.parseInt(parts[1]) : -1,
        null,
        name.equals("box") ? ';' : ',');
  }

  private static String unscaled(BigDecimal number) {
    return '"' + Base64.getEncoder().encodeToString(number.unscaledValue().toByteArray()) + '"';
  }

  private static String json(TypeMapping mapping, PostgresType type, String text) {
    return new String(write(mapping, type, text).json(TypedTape.ROOT), UTF_8);
  }

  private static TypedTape write(TypeMapping mapping, PostgresType type, String text) {
    TypedTape tape = new TypedTape();
    byte[] padded = ("<" + text + ">").getBytes(UTF_8);
    mapping.converter(type).write(padded, 1, padded.length - 1, tape);
    return tape;
  }
}

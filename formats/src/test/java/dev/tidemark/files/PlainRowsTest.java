package dev.tidemark.files;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.ColumnType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PlainRowsTest {
  @TempDir Path folder;

  private Reading reading() {
    return new Reading(folder, "id");
  }

  @Test
  void rowBecomesAnEnvelopeBehindItsSchema() throws IOException {
    Reading.Result result =
        reading().read("id,name,unused,_cdc_version\n\n7,Fox ,,ab\n8,Owl,,cd\n");
    Reading.Read record = result.records().get(0);
    String clocks = "'ts_ms':1735787045678,'ts_us':1735787045678901";
    assertThat(record.line()).isEqualTo(3);
    assertThat(Reading.json(record.key()).get("payload")).hasToString("{\"id\":7}");
    assertThat(Reading.text(record.value()).replace('"', '\''))
        .startsWith("{'schema':")
        .endsWith(
            "'payload':{'before':null,'after':{'id':7,'name':'Fox"
                + " ','unused':null},'source':{'connector':'tidemark',"
                + clocks
                + ",'row':1},'op':'u',"
                + clocks
                + "}}");
    assertThat(result.fields().at("/2/parameters/tidemark.untyped").asText()).isEqualTo("true");
    assertThat(
            result.values().stream()
                .map(value -> value.substring(0, value.indexOf("\"payload\"")))
                .distinct())
        .hasSize(1);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          n | 1 | -2147483648 | int32 | 1 | -2147483648
          n | 1 | 2147483648 | int64 | 1 | 2147483648
          n | 1 | 9223372036854775808 | string | '1' | '9223372036854775808'
          n | 17850.0 | 2 | double | 17850.0 | 2
          n | 0.30000000000000004 | NaN | double | 0.30000000000000004 | 'NaN'
          n | 1234567890.123456789012 | 1 | Decimal | 1234567890.123456789012 | 1.000000000000
          n | 00123 | 5 | string | '00123' | '5'
          n | +4912345 | 5 | string | '+4912345' | '5'
          n | 12E3 | 14E5 | string | '12E3' | '14E5'
          n | (12) | 5 | int32 | -12 | 5
          n | 2.5 | #DIV/0! | double | 2.5 | !
          n | TRUE | false | boolean | true | false
          n | 1970-01-02 | 3 Jan 1970 | Date | 1 | 2
          n | 1970-01-01 | 1970-01-01T00:00:01.5 | MicroTimestamp | 0 | 1500000
          n | 2024-03-01T01:00+01:00 | 2024-03-01 02:00:00Z | ZonedTimestamp | '2024-03-01T00:00:00Z' | '2024-03-01T02:00:00Z'
          n | 2024-02-30 | 2024-02-01 | string | '2024-02-30' | '2024-02-01'
          n | 1.2.10 | 1.3.11 | string | '1.2.10' | '1.3.11'
          InvoiceNo | 1 | 2 | string | '1' | '2'
          postal_code | 1 | 2 | string | '1' | '2'
          SKU | 1 | 2 | string | '1' | '2'
          LineNo | 1 | 2 | int32 | 1 | 2
          casino | 1 | 2 | int32 | 1 | 2
          """)
  void typeComesFromTheWholeColumn(
      String name, String first, String second, String type, String firstOut, String secondOut)
      throws IOException {
    Reading.Result result = reading().read("id," + name + "\n1," + first + "\n2," + second + "\n");
    assertThat(result.types()).containsExactly("int32", type);
    assertThat(result.column(name)).containsExactly(firstOut, secondOut);
  }

  @Test
  void tableTypesBeatDeclaredOnesAndBadRowsAreProblems() throws IOException {
    Reading.Result result =
        reading()
            .table("id=int", "Unit_Price=decimal(4,2)", "n=int")
            .declare("unitprice", "string")
            .declare("Zip", "long")
            .read(
                "ID, unit price, n, ZIP\n"
                    + "1, 2.5, 3000000000, 012\n"
                    + "2, 2.555, 1, 1\n"
                    + "3, 1, secret, 1\n"
                    + ", 1, 1, 1\n"
                    + "5, 1\n");
    assertThat(result.rows())
        .containsExactly(
            "u {'id':1,'Unit_Price':2.50,'n':3000000000,'Zip':12}",
            "line 3: The value of column Unit_Price does not fit its type, decimal(4, 2).",
            "line 4: The value of column n does not fit its type, long.",
            "line 5: Key column id is empty.",
            "line 6: The row has 2 cells, but the header names 4.");
    assertThat(Reading.text(result.records().get(2).value())).isEqualTo("3, 1, secret, 1");
  }

  @Test
  void jsonRowsKeepAbsentAndNullApartAndTypeNestedValues() throws IOException {
    Reading.Result result =
        reading()
            .read(
                """
                [{"id": 1, "tags": ["a"], "size": {"w": 1}, "any": [1], "code": 5, "s": "12"},
                 {"id": 2, "tags": null, "size": {"h": 2.5}, "any": { "a b": 1 }}]
                """);
    assertThat(result.types())
        .containsExactly("int32", "array", "struct", "string", "int32", "string");
    assertThat(result.rows())
        .containsExactly(
            "u {'id':1,'tags':['a'],'size':{'w':1},'any':'[1]','code':5,'s':'12'}",
            "u {'id':2,'tags':null,'size':{'h':2.5},'any':'{\\'a b\\':1}'}");
  }

  @Test
  void exportOfATableAppliesBack() throws IOException {
    Reading table =
        reading()
            .table(
                "id=long",
                "d=decimal(5,2)",
                "at=timestamptz",
                "t=time",
                "b=binary",
                "l=list<date>",
                "s=string",
                "e=string")
            .column(
                "m",
                ColumnType.of(
                    Types.MapType.ofOptional(
                        1, 2, Types.IntegerType.get(), Types.BooleanType.get())));
    String row =
        "u {'id':1,'d':1.50,'at':'1970-01-01T00:00:00.000001Z','t':1000002,'b':'AP8=','l':[1,null],'s':'=1','e':'','m':[[4,true]]}";
    String csv =
        """
        id,d,at,t,b,l,s,e,m
        1,1.50,1970-01-01T00:00:00.000001Z,00:00:01.000002,00ff,"[""1970-01-02"",null]",'=1,"","{""4"":true}"
        """;
    String json =
        """
        {"id":1,"d":"1.50","at":"1970-01-01T00:00:00.000001Z","t":"00:00:01.000002","b":"00ff",\
        "l":["1970-01-02",null],"s":"=1","e":"","m":{"4":true}}
        """;
    assertThat(table.read(csv).rows()).containsExactly(row);
    assertThat(table.read(json).rows()).containsExactly(row);
  }

  @Test
  void aVersionColumnDatesARowAndADeleteMayNameAWholeGroup() throws IOException {
    Reading.Result result =
        new Reading(folder, "id", "n")
            .by(new RowRules("at", List.of("id"), false))
            .read("id,n,at,op\n1,1,1970-01-02,\n2,,1970-01-03,D\n3,1,,\n");
    assertThat(result.rows())
        .containsExactly(
            "u {'id':1,'n':1,'at':1}", "d {'id':2}", "line 4: Version column at is empty.");
    assertThat(result.values().get(0))
        .contains("\"lsn\":4611686104827387904,\"ts_us\":86400000000,\"pos\":1,\"row\":1}");
    assertThat(result.records().get(1).key()).isNull();
  }

  @ParameterizedTest
  @CsvSource({
    "date,+200000-01-01",
    "date,-200000-01-01",
    "date,+999999-01-01",
    "date,-999999-01-01",
    "timestamp,-200000-01-01 00:00",
    "timestamptz,+200000-01-01 00:00Z",
    "long,4611686018427387904"
  })
  void aVersionBeyondTheLimitIsRejected(String type, String version) throws IOException {
    Reading reading = reading().declare("at", type).by(new RowRules("at", List.of(), false));
    assertThat(reading.read("id,at\n1," + version + "\n").rows())
        .containsExactly("line 2: Version column at is beyond the limit of 2^62.");
  }

  @Test
  void aStoredVersionBeyondTheLimitKeepsItsOrder() {
    Types.DateType date = Types.DateType.get();
    assertThat(RowRules.position(date, Integer.MAX_VALUE))
        .isGreaterThan(RowRules.position(date, 0));
    assertThat(RowRules.position(date, Integer.MIN_VALUE))
        .isBetween(1L, RowRules.position(date, 0));
    assertThat(RowRules.position(Types.LongType.get(), Long.MAX_VALUE)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void opColumnTellsAHistory() throws IOException {
    assertThat(reading().read("id,OP,n\n1,I,1\n1,update,2\n1,d,\n1,c,3\n2,,4\n3,?,5\n").rows())
        .containsExactly(
            "c {'id':1,'n':1}",
            "u {'id':1,'n':2}",
            "d {'id':1}",
            "c {'id':1,'n':3}",
            "u {'id':2,'n':4}",
            "line 7: Column OP must say I, U or D, or be empty.");
    reading().refuses("id,_op\n1,I\n1,U\n1,I\n", "repeats", "line 4");
  }

  @Test
  void opColumnMayBeData() throws IOException {
    assertThat(reading().read("id,op\n1,add\n").rows()).containsExactly("u {'id':1,'op':'add'}");
    assertThat(reading().read("id,op,_op\n1,d,I\n").rows()).containsExactly("c {'id':1,'op':'d'}");
    String unclear = "id,op\n1,add\n2,move\n3,delete\n";
    reading().refuses(unclear, "--column-type op=string", "_op");
    assertThat(reading().declare("op", "string").read(unclear).rows())
        .endsWith("u {'id':3,'op':'delete'}");
  }

  @Test
  void repeatedKeyIsRefusedWithBothWaysOut() throws IOException {
    String lines = "InvoiceNo,n\nA,1\nB,2\nA,3,ragged\nA,4\n";
    new Reading(folder)
        .refuses(lines, "--key InvoiceNo,LineNo --number-lines LineNo", "--repeated-keys last");
    assertThat(new Reading(folder).with("repeated-keys", "last").read(lines).column("n"))
        .containsExactly("1", "2", "!", "4");

    Reading.Result numbered = new Reading(folder).with("number-lines", "LineNo").read(lines);
    assertThat(numbered.file().key()).containsExactly("InvoiceNo", "LineNo");
    assertThat(numbered.column("LineNo")).containsExactly("1", "1", "!", "3");
  }

  @Test
  void keysAreComparedAsStored() throws IOException {
    reading().table("id=int").refuses("id\n7\n007\n", "repeats");
    assertThat(reading().read("id\n1.1\n1.10\n").column("id")).containsExactly("'1.1'", "'1.10'");
    StringBuilder many = new StringBuilder("id\n");
    for (int i = 0; i < 5000; i++) {
      many.append(i).append('\n');
    }
    reading().refuses(many + "3\n", "1 of 5,001 rows", "line 5002");
  }

  @Test
  void fileWithNoUsableKeyOrHeaderIsRefused() {
    new Reading(folder).refuses("a;b\n1;2\n", "--key", "'a', 'b'");
    reading().refuses("{\"a\":1}", "lacks the key column id");
    new Reading(folder, "id", "LineNo").refuses("id,n\n1,1\n", "--number-lines LineNo");
    reading().with("number-lines", "LineNo").refuses("id\n1\n", "--key id,LineNo");
    reading().refuses("id,a,a\n1,2,3\n", "both named 'a'");
    reading().refuses("id,,a\n1,2,3\n", "column 2", "no name");
  }
}

package dev.tidemark.debezium;

import static dev.tidemark.debezium.Decoding.bare;
import static dev.tidemark.debezium.Decoding.typed;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.Change;
import dev.tidemark.change.Ordering;
import dev.tidemark.common.Counts;
import dev.tidemark.common.TidemarkException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class EventDecoderTest {
  @ParameterizedTest
  @CsvSource({"c,0", "r,0", "u,0", "d,1", "I,0", "i,0", "U,0", "D,1", "t,3"})
  void opsInEitherCase(String op, int kind) {
    assertThat(
            new Decoding().send("{'op':'" + op + "','before':{'id':1},'after':{'id':1}}").changes)
        .extracting(Change::kind)
        .containsExactly(kind);
  }

  @Test
  void anUpdateOfTheKeyDeletesTheOldRow() {
    Decoding decoding =
        new Decoding()
            .send("{'op':'c','after':{'id':1}}")
            .send("{'op':'u','before':{'id':1},'after':{'id':2}}");
    assertThat(decoding.changes)
        .extracting(Change::kind)
        .containsExactly(Change.UPSERT, Change.UPSERT, Change.DELETE);
    assertThat(decoding.last().key().remaining())
        .isEqualTo(decoding.changes.get(0).key().remaining());
  }

  @Test
  void aDeleteFallsBackToTheKafkaKey() {
    Decoding decoding =
        new Decoding().send(bare("1")).send("{'id':1}", "{'op':'d','before':null,'after':null}");
    assertThat(decoding.last().kind()).isEqualTo(Change.DELETE);
    assertThat(decoding.last().key().remaining())
        .isEqualTo(decoding.changes.get(0).key().remaining());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "{'ts_ms':1}",
        "{'status':'BEGIN','id':'5','event_count':null,'ts_ms':1}",
        "{'op':'m','source':{},'message':{'prefix':'p'}}",
        "{'source':{},'databaseName':'shop','ddl':'DROP TABLE t'}",
        "null",
        "{'schema':null,'payload':null}"
      })
  void recordsThatChangeNoRowAreCounted(String value) {
    Decoding decoding = new Decoding().send("{'id':1}", value);
    assertThat(decoding.changes).isEmpty();
    assertThat(decoding.counts.get(Counts.Kind.IGNORED)).isOne();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
              {'op':'c','after':{'id':null}}            | key column id
              {'op':'c','after':null,'source':{}}       | no after image
              {'op':'x','after':{'id':1}}               | none of c, r, u, d
              {'after':{'id':1},'source':{}}            | has no op
              {'op':'d','before':null,'source':{}}      | names no row
              {'op':'D','id':1}                         | neither before nor after
              {'op':'c','after':{'id':1,'id':2}}        | twice
              {'op':'c','after':{'id':1,'v':'secret'}}  | column v
              {'op':'c','after':{'id':1},'ts_ms':'soon'} | not a whole number
              {'id':1}                                  | has no op, unlike
          {'op':'c','after':{'id':1,' ':2}}         | no column can have
          [1]                                       | not an object
              {'op':'c','after':{'id':1}} x             | not valid JSON
          """)
  void badRecordsAreRejectedWithTheirReason(String value, String reason) {
    Decoding decoding = new Decoding().send(bare("1")).send(value);
    assertThat(decoding.reasons)
        .singleElement()
        .asString()
        .contains(reason)
        .doesNotContain("secret");
    assertThat(decoding.last().kind()).isEqualTo(Change.REJECT);
  }

  @Test
  void aRecordThatContradictsItsSchemaChangesNoColumn() {
    Decoding decoding =
        new Decoding()
            .send(typed("'type':'int32'", "1"))
            .send(typed("'type':'string'", "1"))
            .send(typed("'type':'int64'", "'x'"));
    assertThat(decoding.reasons).hasSize(2);
    assertThat(requireNonNull(decoding.schema.schema()).findType("v")).hasToString("int");
  }

  @Test
  void aKeyThatLacksAFieldOfTheKafkaKeyIsRefusedWheneverItShows() {
    Decoding decoding = new Decoding().send("{'id':1}", bare("1"));
    assertThatThrownBy(() -> decoding.send("{'id':1,'v':1}", bare("1")))
        .isInstanceOf(TidemarkException.class)
        .hasMessageContainingAll("--key id,v", "--key-is-unique");
  }

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'lsn':9,'sequence':'[\\'5\\',\\'9\\']' | 'lsn':8,'sequence':'[\\'10\\',\\'8\\']'
          'file':'bin.000009','pos':900 | 'file':'bin.000010','pos':4
          'connector':'mariadb','file':'b.1','pos':4,'row':0 | 'connector':'mariadb','file':'b.1','pos':4,'row':1
          'commit_lsn':'00000027:00000758:0005','change_lsn':'ffffffff:00000000:0001' | 'commit_lsn':'80000000:00000001:0001','change_lsn':'00000027:00000758:0003'
          'commit_lsn':'00000027:00000758:0005','change_lsn':'00000027:00000758:0003','event_serial_no':1 | 'commit_lsn':'00000027:00000758:0005','change_lsn':'00000027:00000758:0003','event_serial_no':2
          'file':'b.9','pos':9,'gtid':'a-b:7' | 'file':'b.9','pos':10,'gtid':'a-b:8'
          'file':'','pos':0,'commit_ts':7 | 'file':'','pos':0,'commit_ts':8
          'scn':'900','commit_scn':'950' | 'scn':'800','commit_scn':'1000'
          """)
  void positionsOfEachDatabaseAreOrdered(String older, String newer) {
    Decoding decoding = new Decoding();
    Stream.of(older, newer)
        .forEach(source -> decoding.send("{'op':'u','after':{'id':1},'source':{" + source + "}}"));
    assertThat(Ordering.isNewer(decoding.last().version(), decoding.changes.get(0).version()))
        .isTrue();
    assertThat(Ordering.isNewer(decoding.changes.get(0).version(), decoding.last().version()))
        .isFalse();
  }

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'commit_lsn':'00000027:00000758:0005','event_serial_no':2 | 'commit_lsn':'00000027:00000758:0005','event_serial_no':1
          'commit_lsn':'00000027:00000758:0005','change_lsn':'00000027:00000758:0004' | 'commit_lsn':'00000027:00000758:0005','change_lsn':'00000027:00000758:0002'
          'file':'a-bin.90','pos':9 | 'file':'b-bin.7','pos':4
          'file':'bin.90','pos':9,'gtid':'aa-bb:7' | 'file':'bin.7','pos':4,'gtid':'aa-bb:8'
          'file':'bin.90','pos':9,'gtid':'aa-bb:7' | 'file':'bin.7','pos':4,'gtid':'aa-bb:7'
          'file':'bin.90','pos':9,'gtid':'aa-bb:7' | 'file':'bin.7','pos':4,'gtid':'cc-dd:1'
          """)
  void aPositionThatCannotOrderTwoChangesLeavesItToTheConnector(String older, String newer) {
    String event = "{'op':'u','after':{'id':1},'source':{'ts_ms':5000,%s},'ts_ms':%d}";
    Decoding decoding =
        new Decoding().send(event.formatted(older, 1)).send(event.formatted(newer, 2));
    assertThat(Ordering.isNewer(decoding.last().version(), decoding.changes.get(0).version()))
        .isTrue();
    assertThat(Ordering.isNewer(decoding.changes.get(0).version(), decoding.last().version()))
        .isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"'007'", "007"})
  void aBareKeyNamesARowOnlyWhileItIsTheRowsKey(String key) {
    Decoding decoding = new Decoding().send(key, "{'id':'007','__op':'c'}").send(key, null);
    assertThat(decoding.last().kind()).isEqualTo(Change.TOMBSTONE);
    assertThat(decoding.last().key().remaining())
        .isEqualTo(decoding.changes.get(0).key().remaining());
    assertThat(decoding.send("'x'", "{'id':'y','__op':'c'}").send("'x'", null).last().kind())
        .isEqualTo(Change.REJECT);
  }

  @ParameterizedTest
  @CsvSource({"DROP TABLE t,4", "ALTER TABLE t TRUNCATE PARTITION p0,4", "/* a */ truncate t,3"})
  void tiCdcsStatementsThatRemoveRowsAreNotIgnored(String ddl, int kind) {
    assertThat(
            new Decoding()
                .send("{'source':{'connector':'TiCDC'},'ddl':'" + ddl + "'}")
                .last()
                .kind())
        .isEqualTo(kind);
  }

  @Test
  void aRecordWithoutAKeyIsNotToldOfAColumnThatItNeverHad() {
    assertThat(new Decoding(List.of(), Map.of()).send(bare("1")).reasons)
        .singleElement()
        .asString()
        .contains("--key")
        .doesNotContain("InvoiceNo");
  }

  @Test
  void anEnvelopeAmongFlattenedEventsDoesNotDisarmTombstones() {
    assertThat(
            new Decoding()
                .send("{'id':1,'v':1}")
                .send(bare("2"))
                .send("{'id':1}", null)
                .last()
                .kind())
        .isEqualTo(Change.TOMBSTONE);
  }

  @Test
  void aStreamOfAvroStopsButOneSuchRecordDoesNot() {
    byte[] avro = {0, 0, 0, 0, 7, 2, 12};
    Decoding decoding = new Decoding().send(null, avro).send(bare("1"));
    IntStream.range(0, 99).forEach(i -> decoding.send(null, avro));
    assertThatThrownBy(() -> decoding.send(null, avro))
        .hasMessageContainingAll("Avro", "JsonConverter");
  }
}

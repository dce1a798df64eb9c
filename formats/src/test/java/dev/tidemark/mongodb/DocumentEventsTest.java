package dev.tidemark.mongodb;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.Change;
import dev.tidemark.debezium.Decoding;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Single quotes stand for double ones. */
class DocumentEventsTest {
  private final Decoding decoding = new Decoding(List.of(), Map.of());

  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          7 | long 7
          2.50 | double 2.5
          {'$numberInt': '7'} | long 7
          {'$numberLong': '5000000000'} | long 5000000000
          {'$numberDouble': '-Infinity'} | double -Infinity
          {'$numberDecimal': '10.50'} | decimal(38, 18) 10.500000000000000000
          {'$numberDecimal': '-0'} | decimal(38, 18) 0.000000000000000000
          {'$numberDecimal': 'NaN'} | string {'$numberDecimal':'NaN'}
          {'$oid': '65f000000000000000000001'} | string 65f000000000000000000001
          {'$date': 1740819600000} | timestamptz 2025-03-01T09:00
          {'$date': '2025-03-01T09:00:00.5Z'} | timestamptz 2025-03-01T09:00:00.500
          {'$date': {'$numberLong': '-1'}} | timestamptz 1969-12-31T23:59:59.999
          {'$binary': 'AQI=', '$type': '00'} | binary 0102
          {'$binary': {'base64': 'ABEiM0RVZneImaq7zN3u/w==', 'subType': '04'}} | string 00112233-4455-6677-8899-aabbccddeeff
          {'$binary': 'AQI=', '$type': '80'} | string {'$binary':'AQI=','$type':'80'}
          {'$timestamp': {'t': 1, 'i': 2}} | string {'$timestamp':{'t':1,'i':2}}
          {'$numberLong': '1', 'more': 2} | string {'$numberLong':'1','more':2}
          [1, 2.5] | list<double> [1.0, 2.5]
          {'a': {'$date': 1}} | string {'a':{'$date':1}}
          """)
  void eachTypeOfBsonGetsAColumnThatHoldsIt(String value, String expected) {
    assertThat(send("c", "{'_id': 1, 'v': " + value + "}").column())
        .isEqualTo(expected.replace('\'', '"'));
  }

  @Test
  void anUpdateWithoutItsDocumentNamesOnlyTheRow() {
    send("c", "{'_id': 1}");

    assertThat(send("u", null).last().kind()).isEqualTo(Change.UNSEEN);
  }

  @Test
  void aFlattenedDocumentIsReadByItsSchemaAndDeletedByItsTombstone() {
    decoding.send(
        "{'id':1}",
        "{'schema':{'type':'struct','fields':[{'field':'_id','type':'int32'},"
            + "{'field':'v','type':'int64','name':'org.apache.kafka.connect.data.Timestamp'}]},"
            + "'payload':{'_id':1,'v':1000}}");

    assertThat(decoding.column()).isEqualTo("timestamptz 1970-01-01T00:00:01");
    assertThat(decoding.send("{'id':1}", null).last().kind()).isEqualTo(Change.TOMBSTONE);
  }

  private Decoding send(String op, @Nullable String document) {
    return decoding.send(
        "{'id':'1'}",
        "{'op':'%s','source':{'connector':'mongodb'},'after':%s}"
            .formatted(op, document == null ? null : "'" + document.replace("'", "\\'") + "'"));
  }
}

package dev.tidemark.avro;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.ColumnType;
import dev.tidemark.common.ByteReader;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.debezium.Decoding;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.shaded.org.apache.avro.generic.GenericDatumWriter;
import org.apache.iceberg.shaded.org.apache.avro.io.DecoderFactory;
import org.apache.iceberg.shaded.org.apache.avro.io.EncoderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An event in Avro against the same in JSON. Single quotes stand for double ones. */
class AvroReaderTest {
  private static final String ENVELOPE =
      """
      {'type':'record','name':'Envelope','fields':[
        {'name':'after','type':{'type':'record','name':'Value','fields':[
          {'name':'id','type':'int'},{'name':'v','type':%s}]}},
        {'name':'source','type':{'type':'record','name':'Source','fields':[
          {'name':'table','type':'string'},{'name':'sequence','type':'string'},
          {'name':'txId','type':'long'},{'name':'ts_ms','type':'long'}]}},
        {'name':'op','type':'string'}]}
      """;
  private static final String EVENT =
      "{'after':{'id':1,'v':%s},'source':{'table':'t','sequence':'[\\'5\\',\\'9\\']','txId':77,'ts_ms':3},'op':'u'}";

  @ParameterizedTest(name = "{0} {1}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          'boolean' | true | 'type':'boolean' | true
          'long' | -9223372036854775808 | 'type':'int64' | -9223372036854775808
          'float' | 0.1 | 'type':'float' | 0.1
          'double' | 1e-7 | 'type':'double' | 1.0E-7
          'string' | 'ä\\'€' | 'type':'string' | 'ä\\'€'
          'string' | '__debezium_unavailable_value' | 'type':'string' | '__debezium_unavailable_value'
          'bytes' | 'ÿ' | 'type':'bytes' | '/w=='
          'bytes' | '__debezium_unavailable_value' | 'type':'bytes' | 'X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=='
          ['null','int'] | null | 'type':'int32' | null
          {'type':'enum','name':'E','symbols':['a','b']} | 'b' | 'type':'string' | 'b'
          {'type':'fixed','name':'F','size':1} | 'a' | 'type':'bytes' | 'YQ=='
          {'type':'int','logicalType':'date'} | 3 | 'type':'int32','name':'io.debezium.time.Date' | 3
          {'type':'bytes','logicalType':'decimal','precision':38,'scale':2} | 'a' | 'type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2'} | 'YQ=='
          {'type':'array','items':'double'} | [2.5] | 'type':'array','items':{'type':'double'} | [2.5]
          {'type':'map','values':'int'} | {'a':1} | 'type':'map','keys':{'type':'string'},'values':{'type':'int32'} | {'a':1}
          {'type':'array','items':{'type':'record','name':'MapEntry','fields':[{'name':'key','type':'int'},{'name':'value','type':'int'}]}} | [{'key':1,'value':2}] | 'type':'map','keys':{'type':'int32'},'values':{'type':'int32'} | [[1,2]]
          """)
  void givesTheChangeThatJsonGives(String avroType, String avroValue, String type, String value)
      throws IOException {
    AvroReader avro = read(ENVELOPE.formatted(avroType), EVENT.formatted(avroValue));
    String json = Decoding.typed(type, value).replace(Decoding.bare(value), EVENT.formatted(value));

    // A text column stores a value's spelling, as a hashed one hashes it.
    for (Map<String, ColumnType> declared :
        List.of(Map.<String, ColumnType>of(), Map.of("v", ColumnType.parse("string")))) {
      Decoding expected = new Decoding(List.of("id"), declared).send(json);
      Decoding actual = new Decoding(List.of("id"), declared).send(avro);
      Decoding printed = new Decoding(List.of("id"), declared).send(null, avro.json());

      assertThat(actual.column()).isEqualTo(expected.column());
      assertThat(actual.last().version())
          .isEqualTo(expected.last().version())
          .isEqualTo(printed.last().version());
      assertThat(actual.last().transaction()).isEqualTo(expected.last().transaction()).isNotZero();
    }
  }

  @Test
  void nestedTextKeepsTheEscapesThatTablesHaveStored() throws IOException {
    AvroReader avro =
        read(
            ENVELOPE.formatted("{'type':'array','items':'string'}"),
            EVENT.formatted("['\\n\\\\']"));

    assertThat(
            new Decoding(List.of("id"), Map.of("v", ColumnType.parse("string")))
                .send(avro)
                .column())
        .isEqualTo("string [\"\\u000a\\\\\"]");
  }

  @Test
  void textThatIsNotUtf8IsRejected() {
    AvroReader avro = reader(Schema.create(Schema.Type.STRING));

    // The second byte of the character lies outside the string.
    byte[] cut = {2, (byte) 0xc3, (byte) 0xa4};
    assertThatThrownBy(() -> avro.of(new ByteReader(cut, 0, 2)).read())
        .hasMessageContaining("UTF-8");
  }

  @Test
  void endlessItemsOfNoBytesMeetTheLimit() {
    ByteWriter data = new ByteWriter();
    data.writeSigned(Long.MAX_VALUE);

    assertThatThrownBy(
            () -> reader(Schema.createArray(Schema.create(Schema.Type.NULL))).of(data.view()))
        .hasMessageContaining("limit");
  }

  private static AvroReader read(String schemaText, String value) throws IOException {
    Schema schema = new Schema.Parser().parse(schemaText.replace('\'', '"'));
    Object datum =
        new GenericDatumReader<>(schema)
            .read(null, DecoderFactory.get().jsonDecoder(schema, value.replace('\'', '"')));
    ByteArrayOutputStream data = new ByteArrayOutputStream();
    new GenericDatumWriter<>(schema)
        .write(datum, EncoderFactory.get().directBinaryEncoder(data, null));
    return reader(schema).of(new ByteReader(data.toByteArray()));
  }

  private static AvroReader reader(Schema schema) {
    return new AvroReader(schema, AvroReader.newTape(), new HashSet<>());
  }
}

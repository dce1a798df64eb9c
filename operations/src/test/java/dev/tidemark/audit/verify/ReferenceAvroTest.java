package dev.tidemark.audit.verify;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.util.HexFormat;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Single quotes stand for double ones. */
class ReferenceAvroTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ['null',{'type':'string','avro.java.string':'String'}] | 0204c3a4 | 'ä'
          'bytes' | 02ff | '/w=='
          {'type':'fixed','name':'F','size':1} | ff | '/w=='
          {'type':'enum','name':'E','symbols':['a','b']} | 02 | 'b'
          'float' | cdcccc3d | 0.1
          'double' | 000000000000f87f | 'NaN'
          {'type':'int','logicalType':'date'} | 06 | 3
          {'type':'map','values':['null','int']} | 040262000261020200 | {'b':null,'a':1}
          {'type':'array','items':['null','int']} | 0400020200 | [null,1]
          {'type':'array','items':{'type':'record','name':'MapEntry','fields':[{'name':'key','type':'int'},{'name':'value','type':'int'}]}} | 02020400 | [[1,2]]
          """)
  void valuesAreSpelledAsJsonConverterSpellsThem(String type, String hex, String json)
      throws IOException {
    assertThat(read(type, hex)).isEqualTo(json.replace('\'', '"'));
  }

  @Test
  void textThatIsNotUtf8IsNotRead() {
    assertThatThrownBy(() -> read("'string'", "02ff")).isInstanceOf(CharacterCodingException.class);
  }

  private static String read(String type, String hex) throws IOException {
    Schema schema = new Schema.Parser().parse(type.replace('\'', '"'));
    return new String(ReferenceAvro.payload(schema, HexFormat.of().parseHex(hex)), UTF_8);
  }
}

package dev.tidemark.dialect.postgres;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.database.SourceRow;
import dev.tidemark.event.TypedTape;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TextRowTest {
  @Test
  void aCopiedLineLosesItsEscapes() {
    assertThat(values(copied("UTF8", "\\N\t\t\\\\N a\\tb\\n\\v\n")))
        .containsExactly("a=null", "b=", "c=\\N a\tb\n\013");
  }

  @Test
  void theServerSaysWhatItsBytesMean() {
    assertThat(values(copied("EUC_JP", "x\244\242y\t\217\260\241\t\244\242\244\242\n")))
        .containsExactly("a=xあy", "b=丂", "c=ああ");
    assertThat(values(copied("SQL_ASCII", "\303\244\t\t\n"))).contains("a=ä");
  }

  @Test
  void bytesThatAreNoTextNameTheirColumn() {
    for (String encoding : List.of("UTF8", "SQL_ASCII", "WIN1252")) {
      assertThatThrownBy(() -> values(copied(encoding, "a\tsecret\201\tc\n")))
          .isInstanceOfSatisfying(
              BadRecordException.class, fault -> assertThat(fault.field()).isEqualTo("b"))
          .hasMessageNotContaining("secret");
    }
  }

  @Test
  void aKeyIsSpelledInTheServersOwnBytes() {
    assertThat(copied("EUC_JP", "\244\242\tb\tc\\t\n").spell(List.of("c", "a")))
        .isEqualTo("c\t\0\244\242\0".getBytes(ISO_8859_1));
  }

  private static TextRow copied(String encoding, String line) {
    Map<String, String> characters = Map.of("a4a2", "あ", "8fb0a1", "丂");
    TextRow row =
        TextRow.of(
            List.of("a", "b", "c").stream()
                .map(name -> new TextRow.Column(name, TextConverterTest.type("text")))
                .toList(),
            TextConverterTest.mapping(Map.of(), "1"),
            new ServerEncoding(encoding, hex -> Optional.ofNullable(characters.get(hex))));
    row.readCopied(line.getBytes(ISO_8859_1));
    return row;
  }

  /** Each column that the row has, with its value. */
  static List<String> values(SourceRow row) {
    TypedTape tape = new TypedTape();
    return IntStream.range(0, row.columns().size())
        .filter(row::has)
        .mapToObj(
            column -> {
              row.write(column, tape.clear());
              return row.columns().get(column).name()
                  + "="
                  + (tape.isUnchanged(TypedTape.ROOT) ? "unchanged" : tape.text(TypedTape.ROOT));
            })
        .toList();
  }
}

package dev.tidemark.event;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.common.Hash;
import dev.tidemark.common.Limits;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TypedTapeTest {
  private final TypedTape tape = new TypedTape();

  @Test
  void valuesComeBackAsWrittenAndAreSpelledAsInJson() {
    int row = tape.beginObject();
    tape.name("long").writeLong(Long.MIN_VALUE + 1);
    tape.name("float").writeFloat(0.1f);
    tape.name("digits").writeNumber("1.50");
    tape.name("bytes").writeBytes(new byte[] {9, -1}, 1, 2);
    int list = tape.name("list").beginArray();
    tape.writeDouble(Double.NaN);
    tape.writeString("\"ä\n");
    tape.writeBoolean(true);
    tape.writeNull();
    tape.close(list);
    tape.close(row);

    assertThat(tape.toLong(tape.member(row, "long"))).isEqualTo(Long.MIN_VALUE + 1);
    assertThat(tape.hash(tape.member(row, "long"))).isEqualTo(Hash.of("-9223372036854775807"));
    assertThat(tape.toFloat(tape.member(row, "float"))).isEqualTo(0.1f);
    assertThat(tape.kind(tape.member(row, "digits"))).isEqualTo(ValueTape.FRACTION);
    assertThat(tape.toBytes(tape.member(row, "bytes"))).containsExactly(-1);
    assertThat(tape.text(row))
        .isEqualTo(
            """
            {"long":-9223372036854775807,"float":0.1,"digits":1.50,"bytes":"/w==",\
            "list":["NaN","\\"ä\\n",true,null]}\
            """);
  }

  @Test
  void aCopyKeepsTheSpellingOfItsOwnTape() {
    TypedTape other = new TypedTape(code -> "?");
    int list = other.beginArray();
    other.writeString("\n");
    other.close(list);

    tape.copy(other, list);

    assertThat(tape.text(ValueTape.ROOT)).isEqualTo("[\"?\"]");
    assertThat(tape.text(tape.first(ValueTape.ROOT))).isEqualTo("\n");
  }

  @Test
  void aNameIsFoundAgainAmongOtherNames() {
    TypedTape.Name name = new TypedTape.Name("b");
    MemberNames first = new MemberNames(List.of("b", "a"));
    MemberNames second = new MemberNames(List.of("a", "b"));
    int[] values = new int[2];
    for (MemberNames wanted : List.of(first, first, second, first)) {
      int row = tape.clear().beginObject();
      tape.name(name).writeLong(1);
      tape.close(row);

      assertThat(tape.find(wanted, row, values)).isZero();
      assertThat(values[wanted == first ? 0 : 1]).isEqualTo(tape.member(row, "b"));
      assertThat(tape.text(row)).isEqualTo("{\"b\":1}");
    }
  }

  @Test
  void nestingIsLimitedOnBothSides() {
    IntStream.range(0, Limits.NESTING).forEach(level -> tape.beginArray());

    assertThatThrownBy(tape::beginArray).hasMessageContaining("nested deeper");
  }
}

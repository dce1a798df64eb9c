package dev.tidemark.decode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tidemark.change.ColumnType;
import dev.tidemark.event.SourceType;
import dev.tidemark.event.TypedTape;
import java.math.BigInteger;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.iceberg.types.Types;

class EventNumbersTest {
  @Property(seed = "1", tries = 1_000)
  void aDecimalGetsItsShortestBytesIfItsColumnHasTheDigits(@ForAll long seed) {
    Random random = new Random(seed);
    int digits = 1 + random.nextInt(38);
    byte[] sent = new byte[1 + random.nextInt(digits / 2 + 2)];
    random.nextBytes(sent);
    sent[0] = random.nextBoolean() ? sent[0] : (byte) -random.nextInt(2);
    TypedTape tape = new TypedTape();
    tape.writeBytes(sent, 0, sent.length);
    ColumnType column = ColumnType.of(Types.DecimalType.of(digits, 1));
    SourceType source = new SourceType(SourceType.Wire.DECIMAL, column, 1, List.of());
    BigInteger value = new BigInteger(sent);

    if (value.abs().compareTo(BigInteger.TEN.pow(digits)) < 0) {
      assertThat(EventNumbers.unscaled(tape, TypedTape.ROOT, source, column))
          .isEqualTo(value.toByteArray());
    } else {
      assertThatThrownBy(() -> EventNumbers.unscaled(tape, TypedTape.ROOT, source, column))
          .isInstanceOf(ArithmeticException.class);
    }
  }
}

package dev.tidemark.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.SpillSort;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.BigRange;
import net.jqwik.api.constraints.IntRange;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

class SpillSortTest {
  private static final String MOST = "99999999999999999999999999999999999999";

  @Property(tries = 40, seed = "11")
  void sortsStablyHoweverLittleMemoryItHas(
      @ForAll long seed,
      @ForAll @IntRange(min = 1, max = 3_000) int budget,
      @ForAll @IntRange(max = 900) int limit) {
    byte[] keys = new byte[600];
    new Random(seed).nextBytes(keys);
    List<Integer> expected =
        IntStream.range(0, keys.length)
            .boxed()
            .sorted(Comparator.comparing(i -> keys[i] & 0xff))
            .limit(limit)
            .toList();
    try (SpillSort sort = new SpillSort(budget, limit)) {
      for (int i = 0; i < keys.length; i++) {
        sort.add(new byte[] {keys[i]}, ByteBuffer.allocate(4).putInt(i).array());
      }
      for (int reading = 0; reading < 2; reading++) {
        List<Integer> sorted = new ArrayList<>();
        sort.forEach(entry -> sorted.add(ByteBuffer.wrap(entry.value()).getInt()));
        assertThat(sorted).isEqualTo(expected);
      }
    }
  }

  @Property(seed = "12")
  void keysOfNumbersSortAsTheNumbers(
      @ForAll long a, @ForAll long b, @ForAll double x, @ForAll double y) {
    assertThat(order(Types.LongType.get(), a, b)).isEqualTo(Long.compare(a, b));
    assertThat(order(Types.DoubleType.get(), x, y)).isEqualTo(Double.compare(x, y));
  }

  @Property(seed = "13")
  void keysOfDecimalsSortAsTheDecimals(
      @ForAll @BigRange(min = "-" + MOST, max = MOST) BigInteger a,
      @ForAll @BigRange(min = "-" + MOST, max = MOST) BigInteger b) {
    assertThat(order(Types.DecimalType.of(38, 2), new BigDecimal(a, 2), new BigDecimal(b, 2)))
        .isEqualTo(a.compareTo(b));
  }

  @Property(seed = "14")
  void laterColumnsDoNotDisturbTheOrderOfText(@ForAll String a, @ForAll String b) {
    int expected = Integer.signum(Arrays.compareUnsigned(a.getBytes(UTF_8), b.getBytes(UTF_8)));
    assertThat(order(Types.StringType.get(), a, b)).isEqualTo(expected);
  }

  private static int order(Type type, Object a, Object b) {
    return Integer.signum(Arrays.compareUnsigned(key(type, a), key(type, b)));
  }

  private static byte[] key(Type type, Object value) {
    return new SortKey().add(type, value).add(Types.StringType.get(), "z").toBytes();
  }
}

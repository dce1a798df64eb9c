package dev.tidemark.common;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Optional;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class IsoTimesTest {
  /** A blank in front leaves the text to the formatter. */
  @Property(seed = "1", tries = 2_000)
  void theUsualSpellingIsReadAsTheFormatterReadsIt(@ForAll long seed) {
    Random random = new Random(seed);
    String whole =
        Instant.ofEpochSecond(
                random.nextLong(-62_167_219_200L, 253_402_300_800L),
                1 + 10 * random.nextInt(100_000_000))
            .toString();
    StringBuilder text = new StringBuilder(whole.substring(0, 16 + random.nextInt(14))).append('Z');
    if (random.nextBoolean()) {
      text.setCharAt(random.nextInt(text.length()), "012369-:.TZ+ ٣".charAt(random.nextInt(14)));
    }

    assertThat(read(text.toString())).isEqualTo(read(" " + text));
  }

  private static Optional<?> read(String text) {
    try {
      return Optional.of(IsoTimes.parse(text));
    } catch (DateTimeParseException invalid) {
      return Optional.empty();
    }
  }
}

package dev.tidemark.decode;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class OriginTest {
  @Test
  void aRecordIsNamedInTheTermsOfItsSource() {
    assertThat(
            Stream.of(
                    Origin.partition("shop.orders", "", 2, false, false),
                    Origin.file("orders.csv", "12", Instant.EPOCH),
                    Origin.log("public.orders", "7/00000001/5", 900, false),
                    Origin.log("public.orders", "7/00000001/5", 900, true))
                .map(origin -> Origin.place(origin.name(), origin.partition(), origin.id(), 3)))
        .containsExactly(
            "shop.orders partition 2 offset 3",
            "orders.csv line 3",
            "public.orders record 3 after log position 900",
            "public.orders record 3 of the source snapshot at log position 900");
  }
}

package dev.tidemark.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DurationsTest {
  @ParameterizedTest
  @CsvSource({"500ms, 500", "1.5 h, 5400000", "2Minutes, 120000", "7d, 604800000"})
  void isRead(String text, long millis) {
    assertThat(Durations.parse(text)).hasMillis(millis);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "10", "-1s", "7ns", "900000micros", "2 weeks"})
  void isRefused(String text) {
    assertThatThrownBy(() -> Durations.parse(text)).hasMessageContaining("not a length of time");
  }
}

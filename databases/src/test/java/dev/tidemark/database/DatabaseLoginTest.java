package dev.tidemark.database;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DatabaseLoginTest {
  @ParameterizedTest
  @CsvSource({
    "53300, 0, --load-connections",
    "08004, 1040, --load-connections",
    "42000, 1226, --load-connections",
    "28P01, 0, password",
    "28000, 1045, password"
  })
  void aRefusalNamesItsRemedy(String state, int code, String remedy) {
    assertThat(DatabaseLogin.cannotConnect(new SQLException("refused", state, code)))
        .contains(remedy);
  }
}

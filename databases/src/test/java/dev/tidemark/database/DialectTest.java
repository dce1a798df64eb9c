package dev.tidemark.database;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DialectTest {
  @ParameterizedTest
  @CsvSource({
    "jdbc:postgresql://db/shop, POSTGRESQL, jdbc:postgresql://db/shop",
    "jdbc:mysql://db/shop,      MYSQL,      jdbc:mariadb://db/shop",
    "jdbc:mariadb://db/shop,    MYSQL,      jdbc:mariadb://db/shop"
  })
  void theUrlNamesADialectWhoseDriverTakesIt(String url, Dialect dialect, String forDriver)
      throws Exception {
    DatabaseLogin login = new DatabaseLogin(url, null, null);
    assertThat(login.dialect()).isEqualTo(dialect);
    assertThat(login.driverUrl()).isEqualTo(forDriver);
    assertThat(dialect.driver().acceptsURL(forDriver)).isTrue();
  }

  @Test
  void anotherDatabaseIsRefused() {
    assertThatThrownBy(() -> new DatabaseLogin("jdbc:oracle:thin:db", null, null))
        .hasMessageContaining("must start with jdbc:postgresql:");
  }

  @Test
  void aNameStaysANameInSql() {
    QualifiedName name = new QualifiedName("a.b", "x\"; DROP `y");
    assertThat(QualifiedName.parse(name.toString())).isEqualTo(name);
    assertThat(name.inSql(new DatabaseLogin("jdbc:postgresql:shop", null, null)))
        .isEqualTo("\"a.b\".\"x\"\"; DROP `y\"");
    assertThat(name.inSql(new DatabaseLogin("jdbc:mysql://db", null, null)))
        .isEqualTo("`a.b`.`x\"; DROP ``y`");
  }
}

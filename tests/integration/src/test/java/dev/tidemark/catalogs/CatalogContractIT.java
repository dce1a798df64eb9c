package dev.tidemark.catalogs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.Events;
import dev.tidemark.e2e.TestKafka;
import dev.tidemark.fixtures.Once;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The same life of a table in each kind of catalog, with the shipped example as the settings. */
@Tag("slow")
class CatalogContractIT {
  private static final Map<String, Once<String>> SERVERS =
      Map.of(
          "postgresql",
          Servers.POSTGRESQL,
          "rest",
          Servers.REST,
          "nessie",
          Servers.NESSIE,
          "glue",
          Servers.MOTO,
          "hive",
          Servers.HIVE);

  @ParameterizedTest
  @CsvSource({
    "postgresql, silver.Orders",
    "rest, silver.Orders",
    "nessie, silver.Orders",
    "glue, silver.orders",
    "hive, silver.orders"
  })
  void aTableIsCreatedWrittenEvolvedMaintainedKilledAndReplayed(String catalog, String table)
      throws Exception {
    try (Mirrored mirrored =
        new Mirrored(
            Servers.example(catalog, SERVERS.get(catalog).get()), catalog + ".dbo.Orders", table)) {
      mirrored.passTheContract();
    }
  }

  @Test
  void glueRefusesAGivenNameAndPausesTwoTopicsThatGetOne() throws Exception {
    try (Mirrored mirrored =
        new Mirrored(
            Servers.example("glue", Servers.MOTO.get()),
            "clash.dbo.Order-Lines",
            "silver.order_lines")) {
      mirrored.feed.burst();
      mirrored.feed.finish();
      assertThat(mirrored.run("run", "--once", "--table", "silver.Order-Lines").exits(2).text())
          .contains("Glue", "such as silver.order_lines");
      TestKafka.send(
          TestKafka.create("clash.dbo.order_lines", 1, Map.of()), Events.upsert("other", 1, 1));
      assertThat(mirrored.run("run", "--once", "--topic-pattern", "clash[.].*").text())
          .contains("clash.dbo.order_lines", "paused");
      mirrored.assertRight();
    }
  }
}

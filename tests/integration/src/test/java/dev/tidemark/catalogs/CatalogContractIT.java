package dev.tidemark.catalogs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.ColumnType.Form;
import dev.tidemark.commit.CatalogSchema;
import dev.tidemark.e2e.Events;
import dev.tidemark.e2e.TestKafka;
import dev.tidemark.fixtures.Once;
import dev.tidemark.table.Lake;
import dev.tidemark.table.SchemaMerge;
import dev.tidemark.table.SchemaMerge.Column;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.types.Types.NestedField;
import org.apache.iceberg.types.Types.StringType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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

  /** Where a comment stays, a new form changes a property and no schema. */
  @ParameterizedTest
  @ValueSource(strings = {"rest", "glue"})
  void formsAreStoredApartFromComments(String catalog, @TempDir Path home) throws Exception {
    TableSpec spec = TableSpec.named("silver.commented");
    try (Lake lake = new Lake(home, Servers.example(catalog, SERVERS.get(catalog).get()))) {
      CatalogSchema table = new CatalogSchema(lake, spec);
      receive(table, "opens", Form.TIME);
      receive(table, "card", Form.PLAIN);
      lake.load(spec.name())
          .updateSchema()
          .updateColumnDoc("opens", "Local time")
          .updateColumnDoc("card", "Four digits")
          .commit();
      receive(table, "card", Form.MASKED);
      receive(table, "mail", Form.HASHED);

      Table stored = lake.load(spec.name());
      assertThat(stored.schema().columns())
          .extracting(column -> ColumnType.of(column).form())
          .containsOnlyOnce(Form.TIME, Form.MASKED, Form.HASHED);
      assertThat(Lake.metadata(stored).schema().columns())
          .extracting(NestedField::doc)
          .contains("Local time", "Four digits");
    }
  }

  private static void receive(CatalogSchema table, String column, Form form) {
    List<Column> columns =
        List.of(
            new Column("id", ColumnType.of(StringType.get()), false),
            new Column(column, new ColumnType(StringType.get(), form), false));
    table.change(SchemaMerge.of(table.schema(), table.lastColumnId(), columns, List.of("id")));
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

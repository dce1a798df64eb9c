package dev.tidemark.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.feed.Routing;
import dev.tidemark.table.Lake;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DatabaseRunTest {
  /** A killed first run has stored no slot, so the next must arrive at the same one. */
  @Test
  void theDefaultSlotDependsOnlyOnTheCatalogTheDatabaseAndTheChoiceOfTables(@TempDir Path home) {
    String slot = slot(home, "shop", "public.orders", "silver.a");

    assertThat(slot)
        .matches("[a-z0-9_]{1,54}")
        .isEqualTo(slot(home, "shop", "public.orders", "silver.b"))
        .isNotIn(
            slot(home.resolve("other"), "shop", "public.orders", "silver.a"),
            slot(home, "other", "public.orders", "silver.a"),
            slot(home, "shop", "public.other", "silver.a"));
  }

  private static String slot(Path home, String database, String feed, String table) {
    return DatabaseRun.defaultSlot(
        new Lake(home, Map.of()), database, Routing.of(feed, TableSpec.named(table)));
  }
}

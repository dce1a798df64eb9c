package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Needs -Dtidemark.other.archives, the distributions of the other builds with commas between them.
 */
@Tag("upgrade")
@Tag("slow")
class UpgradeIT {
  private static final String TABLE = "silver.upgrade";

  @Test
  void eachBuildContinuesATableThatAnotherWrote() throws Exception {
    String archives = System.getProperty("tidemark.other.archives");
    assertThat(archives)
        .as("-Dtidemark.other.archives")
        .isNotNull()
        .doesNotContain(Workspace.FLINK_LINE + ".tar");
    List<Distribution> others = new ArrayList<>();
    for (String archive : archives.split(",", -1)) {
      others.add(Distribution.unpack(Path.of(archive)));
    }
    LocalServices services = LocalServices.shared();
    Invoices topic =
        new Invoices(Map.of("bootstrap.servers", services.bootstrapServers()), "upgrade");
    Map<String, Object> settings =
        new HashMap<>(Map.of("topic", "upgrade", "table", TABLE, "history", true));
    List<Program> builds = new ArrayList<>();
    List<Object> runOnce = List.of("--once", "--json", "--config", services.jobSettings(settings));
    Program cluster = services.flink().flink("run", Distribution.built().jobJar(), "run", runOnce);
    for (Distribution other : others) {
      builds.add(other.tidemark("run", runOnce));
    }
    builds.addAll(List.of(cluster, builds.get(0)));

    topic.upsert("kept", "Kenya").upsert("changed", "Chile").upsert("0", "Peru");
    for (int step = 1; step <= builds.size(); step++) {
      topic.upsert("changed", "Country " + step).delete("" + (step - 1)).upsert("" + step, "Peru");
      assertThat(builds.get(step - 1).run().exits(0).report().path("events").asInt())
          .as("events after the stored offsets")
          .isEqualTo(step == 1 ? 6 : 3);
      assertThat(services.lake().rows(TABLE))
          .containsExactlyInAnyOrder(
              Invoices.row("kept", "Kenya"),
              Invoices.row("changed", "Country " + step),
              Invoices.row("" + step, "Peru"));
    }

    settings.put("table-properties", Map.of("format-version", 3));
    topic.delete("changed");
    services
        .flink()
        .flink(
            "run",
            Distribution.built().jobJar(),
            "run",
            "--once",
            "--config",
            services.jobSettings(settings))
        .run()
        .exits(0);
    topic.delete("kept");
    for (Distribution other : others) {
      boolean lacksFormat = Files.exists(other.home().resolve("tidemark-flink-1.18.jar"));
      assertThat(other.tidemark("run", runOnce).run().exits(lacksFormat ? 2 : 0).text())
          .contains(lacksFormat ? "has table format 3" : "\"deleted\":1");
    }
    assertThat(services.lake().rows(TABLE)).hasSize(others.size() > 1 ? 1 : 2);
  }
}

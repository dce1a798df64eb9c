package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The notebook and the feed's example, run as their readers would. */
@Tag("slow")
class ExamplesIT {
  @TempDir Path home;

  @Test
  void theNotebookRunsAndPlots() throws Exception {
    Path bin = Workspace.tool("pyiceberg").resolve("bin");

    new Program(
            "notebook",
            bin.resolve("jupyter"),
            "nbconvert",
            "--to=notebook",
            "--execute",
            "--output-dir",
            home,
            "examples/invoices.ipynb")
        .env("PATH", bin + File.pathSeparator + System.getenv("PATH"))
        .env("TIDEMARK", Distribution.built().launcher())
        .env("TIDEMARK_JAVA_OPTS", Program.QUICK_START)
        .run()
        .exits(0);

    JsonNode executed = Http.JSON.readTree(home.resolve("invoices.ipynb").toFile());
    assertThat(executed.findValues("image/png")).hasSize(1);
    assertThat(executed.findValues("outputs").toString())
        .contains("applied before", "_cdc_valid_to");
  }

  @Test
  void dailyRevenueFollowsTheFeed() throws Exception {
    assertThat(revenueAfter("seeds/invoices.csv"))
        .containsExactly("2025-03-03 152.35", "2025-03-04 28.70");
    assertThat(revenueAfter("seeds/update.csv", "seeds/delete.csv", "seeds/insert.csv"))
        .containsExactly("2025-03-03 164.35", "2025-03-04 28.70", "2025-03-05 46.00");
    assertThat(revenueAfter("seeds/update.csv"))
        .containsExactly("2025-03-03 164.35", "2025-03-04 28.70", "2025-03-05 46.00");
  }

  private List<String> revenueAfter(String... files) throws Exception {
    Path tidemark = Distribution.built().launcher();
    new Program("apply", tidemark, "apply", "--home", home, List.of(files))
        .env("TIDEMARK_JAVA_OPTS", Program.QUICK_START)
        .run()
        .exits(0);
    return new Program(
            "revenue",
            Workspace.tool("pyiceberg").resolve("bin/python"),
            "examples/daily_revenue.py",
            home.resolve("revenue.db"),
            "--home",
            home)
        .env("TIDEMARK", tidemark)
        .env("TIDEMARK_JAVA_OPTS", Program.QUICK_START)
        .run()
        .exits(0)
        .out()
        .lines()
        .toList();
  }
}

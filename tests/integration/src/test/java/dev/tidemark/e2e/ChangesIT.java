package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Result;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The feed of changes. */
class ChangesIT {
  @TempDir Path home;

  @ParameterizedTest
  @ValueSource(strings = {"position", "equality"})
  void givesTheNetChangeOfEachKeyAndNoneForACompaction(String deletes) throws IOException {
    Tool tool = new Tool(home);
    String[] rows = {"A,1\nB,1\nC,1\nD,1\nE,1", "A,2\nB,1\nC,9\nF,1", "A,3\nC,1\nG,1"};
    apply(tool, deletes, "InvoiceNo,Quantity\n" + rows[0]);
    JsonNode all = tool.run("changes", "--from", "start", "--json").exits(0).json();
    assertThat(all.findValuesAsText("_cdc_change")).hasSize(5).containsOnly("insert");
    String from = "--from=" + all.get("next").asText();
    apply(tool, deletes, "InvoiceNo,Quantity\n" + rows[1]);
    tool.run("compact").exits(0);
    apply(tool, deletes, "InvoiceNo,Quantity\n" + rows[2]);
    apply(tool, deletes, "op,InvoiceNo\nD,D\nD,F");
    Result feed = tool.run("changes", from, "--format", "csv").exits(0);
    assertThat(feed.out().lines())
        .containsExactly(
            "_cdc_change,InvoiceNo,Quantity",
            "update_before,A,1",
            "update_after,A,3",
            "delete,D,1",
            "insert,G,1");
    assertThat(tool.run("changes", from, "--count", "--where", "Quantity = 3").out().strip())
        .isEqualTo("2");
    assertThat(tool.run("changes", from, "--limit", "1", "--json").json().get("next").isNull())
        .isTrue();
    tool.change(table -> Tool.awaitThat(() -> assertThat(OutsideCompaction.lands(table)).isTrue()));
    String next = StringUtils.substringAfter(feed.err(), "give ").strip();
    assertThat(tool.run("changes", next, "--json").exits(0).count("count")).isZero();
    tool.change(table -> table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit());
    assertThat(tool.run("changes", from).exits(2).err())
        .contains("may have expired", "--from start");
  }

  @Test
  void readsNoFileWithoutAChangedRowAlthoughItWasCompacted() throws IOException {
    Tool tool = new Tool(home);
    apply(tool, "position", "InvoiceNo,Quantity\nA,1\nB,1");
    String from =
        "--from="
            + tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().snapshotId());
    tool.change(table -> Tool.awaitThat(() -> assertThat(OutsideCompaction.lands(table)).isTrue()));
    FileUtils.cleanDirectory(home.resolve("warehouse/silver/online_retail/data").toFile());
    assertThat(tool.run("changes", from, "--json").exits(0).count("count")).isZero();
  }

  private static void apply(Tool tool, String deletes, String csv) {
    tool.run("apply", "--no-maintenance", "--deletes", deletes, tool.file("rows.csv", csv + "\n"))
        .exits(0);
  }
}

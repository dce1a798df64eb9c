package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Result;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ApplyIT {
  private static final String PRODUCTS =
      "id,name,category,cost\n"
          + "1,Kite,Toys,4.5\n"
          + "2,Kettle,Kitchen,18.0\n"
          + "3,Lamp,Home,25.0\n"
          + "4,Trowel,Garden,7.25\n";

  @TempDir Path home;

  private Tool tool;

  @BeforeEach
  void openTool() {
    tool = new Tool(home);
  }

  @Test
  void aFileWithSomeColumnsUpdatesThoseAndTimeTravelShowsTheOldOnes() throws IOException {
    assertThat(apply("products.csv", PRODUCTS, "--key", "id").exits(0).count("inserted"))
        .isEqualTo(4);
    long first = snapshot();
    String change = "id,category,cost\n3,Lighting,27.5\n";
    assertThat(apply("change.csv", change, "--dry-run").exits(0).count("updated")).isOne();
    assertThat(snapshot()).isEqualTo(first);

    Result applied = apply("change.csv", change).exits(0);
    assertThat(List.of(applied.count("updated"), applied.count("inserted")))
        .containsExactly(1L, 0L);
    assertThat(csv()).isEqualToNormalizingNewlines(PRODUCTS.replace("Home,25.0", "Lighting,27.5"));
    assertThat(csv("--as-of", Long.toString(first))).isEqualToNormalizingNewlines(PRODUCTS);

    long second = snapshot();
    Result repeated = apply("products.csv", PRODUCTS).exits(0);
    assertThat(repeated.json().at("/files/0/appliedBefore").asBoolean()).isTrue();
    assertThat(repeated.count("skipped")).isEqualTo(4);
    assertThat(snapshot()).isEqualTo(second);
    apply("products.csv", PRODUCTS, "--again").exits(0);
    assertThat(csv()).isEqualToNormalizingNewlines(PRODUCTS);
  }

  @Test
  void aCellHasTheSameHashInTheFirstFileAsInLaterOnes() throws IOException {
    apply("first.csv", "born,name\n03/25/1990,Ann\n", "--key", "born", "--hash-column", "born")
        .exits(0);

    Result second = apply("second.csv", "born,name\n03/25/1990,Anne\n").exits(0);

    assertThat(second.count("updated")).isOne();
  }

  @Test
  void anUnusableKeyIsRefusedWithTheWaysOut() throws IOException {
    String lines = "InvoiceNo,Quantity\nA1,1\nA1,2\nB2,3\n";
    assertThat(apply("products.csv", PRODUCTS).exits(2).err()).contains("--key");
    assertThat(
            apply("events.jsonl", "{\"op\":\"c\",\"after\":{\"id\":1},\"source\":{}}")
                .exits(2)
                .err())
        .contains("no usable key");
    assertThat(apply("lines.csv", lines).exits(2).err())
        .contains("InvoiceNo", "--number-lines", "--repeated-keys last");
    assertThat(
            apply("lines.csv", lines, "--key", "InvoiceNo,LineNo", "--number-lines", "LineNo")
                .exits(0)
                .count("inserted"))
        .isEqualTo(3);
    assertThat(
            apply("lines.csv", lines, "--key", "InvoiceNo", "--repeated-keys", "last")
                .exits(2)
                .err())
        .contains("keyed by InvoiceNo,LineNo");
  }

  @Test
  void aFileWhoseCommitFailsLeavesNoTraceInTheRows() throws Exception {
    apply("products.csv", PRODUCTS, "--key", "id").exits(0);
    String changes = "op,id,cost\nD,1,\nU,2,19.0\n";
    try (CatalogFaults catalog = new CatalogFaults(home)) {
      catalog.failCommits("");
      Path impatient =
          Files.writeString(home.resolve("a.yaml"), "flink: {restart-strategy.type: none}");
      apply("changes.csv", changes, "--config", impatient.toString()).exits(1);
      catalog.allowCommits();
    }
    apply("other.csv", "id,cost\n4,7.25\n").exits(0);
    assertThat(csv()).isEqualToNormalizingNewlines(PRODUCTS);
    assertThat(apply("changes.csv", changes).exits(0).count("deleted")).isOne();
  }

  @Test
  void eventFilesEndAsTheirCaseAndALargeValueSurvivesANewStart() throws IOException {
    List<String> events = Files.readAllLines(new Case("pg-toast").eventsFile());
    apply("first.jsonl", String.join("\n", events.subList(0, 5))).exits(0);
    apply("rest.jsonl", String.join("\n", events.subList(5, events.size()))).exits(0);
    new Case("pg-toast").check(tool.rows());
  }

  @Test
  void publishedSeedsEndAsAppliedOnes() {
    String[] seeds =
        Stream.of("invoices", "update", "insert", "delete")
            .map(
                name ->
                    Path.of(System.getProperty("tidemark.root"), "seeds", name + ".csv").toString())
            .toArray(String[]::new);
    assertThat(tool.on("published.online_retail", "publish", seeds).exits(0).count("events"))
        .isEqualTo(9);
    tool.once("published.online_retail").exits(0);
    tool.run(
            Stream.concat(Stream.of("apply", "--table", "silver.applied"), Stream.of(seeds))
                .toArray(String[]::new))
        .exits(0);
    assertThat(tool.rows())
        .hasSize(6)
        .containsExactlyInAnyOrderElementsOf(tool.rows("silver.applied"));
  }

  private Result apply(String name, String content, String... options) throws IOException {
    return tool.run(
        Stream.concat(
                Stream.of(
                    "apply", Files.writeString(home.resolve(name), content).toString(), "--json"),
                Stream.of(options))
            .toArray(String[]::new));
  }

  private String csv(String... options) {
    return tool.run(
            Stream.concat(Stream.of("show", "--format", "csv"), Stream.of(options))
                .toArray(String[]::new))
        .exits(0)
        .out();
  }

  private long snapshot() {
    return tool.withTable(TableSpec.DEFAULT_NAME, table -> table.currentSnapshot().snapshotId());
  }
}

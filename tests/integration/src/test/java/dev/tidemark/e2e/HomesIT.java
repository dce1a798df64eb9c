package dev.tidemark.e2e;

import static dev.tidemark.e2e.Events.delete;
import static dev.tidemark.e2e.Events.upsert;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Home folders and warehouses that were copied or moved. */
@Tag("slow")
class HomesIT {
  @TempDir Path folder;
  private final String topic = TestKafka.newTopic();
  private Tool original;
  private Tool other;

  @BeforeEach
  void openTools() {
    original = new Tool(folder.resolve("original"));
    other = new Tool(folder.resolve("other place"));
  }

  /** Leaves equality deletes, position deletes and several snapshots. */
  private void fill(String... options) {
    TestKafka.send(topic, IntStream.range(0, 20).mapToObj(i -> upsert("k" + i, 1, 1 + i)).toList());
    original.once(topic, options).exits(0);
    TestKafka.send(topic, upsert("k0", 2, 30), delete("k1", 31));
    original.once(topic, options).exits(0);
    TestKafka.send(topic, upsert("k2", 2, 32));
    original
        .once(
            topic,
            Stream.concat(Stream.of(options), Stream.of("--no-maintenance")).toArray(String[]::new))
        .exits(0);
  }

  @Test
  void aCopyIsRefusedUntilItHasItsOwnFiles() throws IOException {
    fill("--partition-by", "bucket(2,InvoiceNo)");
    Map<String, Long> rows = Events.quantities(original.rows());
    int snapshots = original.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll);
    FileUtils.copyDirectory(original.home().toFile(), other.home().toFile());
    List<Path> untouched = files(original.home());
    TestKafka.send(topic, upsert("k3", 2, 40));

    assertThat(other.once(topic).exits(2).err()).contains("was copied from", "tidemark relocate");
    other.run("compact").exits(2);
    other.run("relocate").exits(0);
    other.once(topic).exits(0);

    assertThat(files(original.home())).isEqualTo(untouched);
    assertThat(Events.quantities(original.rows())).isEqualTo(rows);
    FileUtils.deleteDirectory(original.home().toFile());
    rows.put("k3", 2L);
    assertThat(Events.quantities(other.rows())).isEqualTo(rows);
    assertThat(other.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll))
        .isGreaterThan(snapshots);
    assertThat(other.on(topic, "replay").exits(0).count("dataFilesWritten")).isZero();
  }

  @Test
  void aMovedHomeIsRefusedUntilItIsRelocated() throws IOException {
    fill();
    Map<String, Long> rows = Events.quantities(original.rows());
    Files.move(original.home(), other.home());

    assertThat(other.run("show").exits(2).err()).contains("was moved from", "tidemark relocate");
    assertThat(other.run("relocate").exits(0).out()).contains(TableSpec.DEFAULT_NAME);

    assertThat(Events.quantities(other.rows())).isEqualTo(rows);
    assertThat(other.run("show", "--count").exits(0).out().strip()).isEqualTo("19");
    assertThat(other.once(topic).exits(0).count("events")).isZero();
    assertThat(other.run("relocate").exits(0).out()).contains("already");
    assertThat(original.home()).doesNotExist();
  }

  @Test
  void aLinkIsNoCopy() throws IOException {
    fill();
    Files.createSymbolicLink(other.home(), original.home());
    other.once(topic).exits(0);
    original.once(topic).exits(0);
  }

  @Test
  void aWarehouseOutsideTheHomeMayBeLeftBehindButNotShared() throws IOException {
    String settings =
        Files.writeString(
                folder.resolve("a.yaml"), "catalog: {warehouse: '" + folder.resolve("lake") + "'}")
            .toString();
    fill("--config", settings);
    FileUtils.copyDirectory(original.home().toFile(), other.home().toFile());

    assertThat(other.once(topic, "--config", settings).exits(2).err()).contains("is a copy of");
    assertThat(other.run("relocate", "--config", settings).exits(2).err())
        .contains("Copy the warehouse too");

    FileUtils.deleteDirectory(original.home().toFile());
    other.once(topic, "--config", settings).exits(0);
  }

  @Test
  void aCopyOfAHadoopCatalogIsRefused() throws IOException {
    String catalog = "catalog: {type: hadoop, warehouse: '%s'}";
    String rows = original.file("rows.csv", "InvoiceNo,Quantity\na,1\n");
    original
        .run(
            "apply",
            rows,
            "--config",
            original.file("a.yaml", catalog.formatted(folder.resolve("lake"))))
        .exits(0);
    FileUtils.copyDirectory(folder.resolve("lake").toFile(), folder.resolve("copy").toFile());

    assertThat(
            other
                .run(
                    "apply",
                    rows,
                    "--again",
                    "--config",
                    other.file("a.yaml", catalog.formatted(folder.resolve("copy"))))
                .exits(2)
                .err())
        .contains("was copied from");
  }

  private static List<Path> files(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.sorted().toList();
    }
  }
}

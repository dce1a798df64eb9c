package dev.tidemark.catalogs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.Feed;
import dev.tidemark.e2e.Running;
import dev.tidemark.e2e.TestKafka;
import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.mirror.MaintenanceSettings;
import dev.tidemark.table.Lake;
import dev.tidemark.table.LocalFileIo;
import dev.tidemark.table.scan.SnapshotFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.StreamSupport;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.StaticTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.io.FileInfo;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.Yaml;

/** A topic with a changing database behind it, and its table in some catalog. */
final class Mirrored implements AutoCloseable {
  final String topic;
  final String name;
  final Feed feed;
  final Tool tool = new Tool(Workspace.newDirectory("home"));
  private final Lake lake;
  private final Map<String, Object> settings = new HashMap<>();
  private final boolean hive;

  /** The settings do not name the table. {@code name} is the one that it is expected to get. */
  Mirrored(Map<String, String> catalog, String topic, String name) throws IOException {
    this.topic = TestKafka.create(topic, 3, Map.of());
    this.name = name;
    this.feed = new Feed(TestKafka.SETTINGS, topic, 1);
    this.lake = new Lake(tool.home(), catalog);
    this.hive = "hive".equals(catalog.get("type"));
    settings.putAll(
        Map.of(
            "catalog",
            catalog,
            "bootstrap-servers",
            TestKafka.servers(),
            "topic",
            topic,
            "commit-interval",
            "300ms",
            "parallelism",
            1));
    properties(Map.of());
  }

  Mirrored set(String option, Object value) {
    settings.put(option, value);
    return this;
  }

  Mirrored properties(Map<String, String> more) {
    Map<String, String> all =
        new HashMap<>(
            Map.of(
                MaintenanceSettings.MIN_INPUT_FILES,
                "2",
                MaintenanceSettings.INTERVAL,
                "500",
                MaintenanceSettings.PAUSE_FACTOR,
                "0",
                MaintenanceSettings.MAX_WRITES,
                "2"));
    all.putAll(more);
    return set("table-properties", all);
  }

  private String[] words(String... args) throws IOException {
    return ArrayUtils.addAll(
        args,
        "--json",
        "--config",
        Workspace.write("settings.yaml", new Yaml().dumpAsMap(settings)).toString());
  }

  /** In this process, unless the catalog needs extra jars. */
  Result run(String... args) throws Exception {
    return hive ? process(args).run() : tool.run(words(args));
  }

  Running start() throws IOException {
    return tool.inBackground(words("run"));
  }

  Program process(String... args) throws IOException {
    Program launcher =
        new Program(
                "tidemark",
                Workspace.ROOT.resolve("tidemark"),
                List.of(words(args)),
                "--home",
                tool.home())
            .env(Servers.ENVIRONMENT)
            .env("TIDEMARK_JAVA_OPTS", "-Xmx1g " + Program.QUICK_START);
    return hive ? launcher.env("TIDEMARK_JARS", Servers.hiveClient()) : launcher;
  }

  @Nullable Table table() throws Exception {
    if (!hive) {
      return lake.find(name);
    }
    Path folder =
        Servers.HIVE_WAREHOUSE.get().resolve(name.replace(".", ".db/")).resolve("metadata");
    return StreamSupport.stream(
            new LocalFileIo().listPrefix(folder.toString()).spliterator(), false)
        .map(FileInfo::location)
        .filter(file -> file.endsWith(".metadata.json"))
        .max(Comparator.naturalOrder())
        .map(file -> new BaseTable(new StaticTableOperations(file, new LocalFileIo()), name))
        .orElse(null);
  }

  /** Keeps the database changing until the table is as wanted. */
  void changeUntil(Predicate<Table> wanted) {
    Workspace.await("the table is as wanted")
        .atMost(Tool.PATIENCE)
        .ignoreExceptionsInstanceOf(UncheckedIOException.class)
        .until(
            () -> {
              feed.burst();
              Table table = table();
              return table != null && table.currentSnapshot() != null && wanted.test(table);
            });
  }

  void assertRight() throws Exception {
    Table table = table();
    feed.check(Tool.rows(table, table.currentSnapshot()));
  }

  /** Creates, writes, evolves, maintains, kills and replays. */
  void passTheContract() throws Exception {
    feed.burst();
    try (Program.Running job = process("run").start()) {
      changeUntil(table -> true);
      feed.addColumn();
      changeUntil(
          table ->
              table.schema().findField("note1") != null
                  && SnapshotFiles.of(table, table.currentSnapshot()).data().stream()
                      .anyMatch(
                          file -> !file.dataSequenceNumber().equals(file.fileSequenceNumber())));
      feed.addColumn();
      changeUntil(table -> table.schema().findField("note2") != null);
      assertThat(Program.text(job.err())).doesNotContain("Trying again");
    }
    feed.burst();
    feed.finish();
    run("run", "--once").exits(0);
    run("compact", "--table", name).exits(0);
    assertRight();
    long snapshot = table().currentSnapshot().snapshotId();
    run("replay").exits(0);
    assertThat(table().currentSnapshot().snapshotId())
        .as("the snapshot after a replay")
        .isEqualTo(snapshot);
  }

  @Override
  public void close() {
    feed.close();
    lake.close();
  }
}

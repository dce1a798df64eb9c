package dev.tidemark.stack;

import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.yaml.snakeyaml.Yaml;

/** The servers of docker-compose.yml as local processes, started once and shared by all tests. */
final class LocalServices {
  private static final Once<LocalServices> SHARED = new Once<>(LocalServices::new);

  private final int s3Port = Ports.free();
  private final int catalogPort = Ports.free();
  private final FlinkCluster flink;
  private final LocalConnect connect;
  private final StackCatalog lake;

  private LocalServices() throws Exception {
    // Skip for a missing program before any is started.
    List.of("seaweedfs", "catalog", "connect", "flink-" + Workspace.FLINK_LINE)
        .forEach(Workspace::tool);
    Program.Running s3 = startS3();
    Program.Running catalog = startCatalog();
    flink = FlinkCluster.session();
    connect = LocalConnect.shared();

    s3.awaitReady(() -> Http.text(Http.loopback(s3Port) + "/healthz") != null);
    catalog.awaitReady(() -> Http.get(Http.loopback(catalogPort) + "/v1/config").isObject());
    flink.awaitReady();
    lake = new StackCatalog(catalogPort, s3Port);
  }

  static LocalServices shared() throws Exception {
    return SHARED.get();
  }

  FlinkCluster flink() {
    return flink;
  }

  StackCatalog lake() {
    return lake;
  }

  String bootstrapServers() {
    return connect.bootstrapServers();
  }

  String connectUrl() {
    return connect.url();
  }

  /** Replaces the compose stack's addresses by those of the local processes. */
  String localize(String settings) {
    return settings
        .replace("kafka:19092", bootstrapServers())
        .replace("http://catalog:8181", Http.loopback(catalogPort))
        .replace("http://s3:8333", Http.loopback(s3Port));
  }

  /** Writes the shipped job settings, with some top-level keys added or replaced. */
  Path jobSettings(Map<String, ?> changes) throws IOException {
    Map<String, Object> settings = new Yaml().load(localize(Workspace.read("docker/job.yaml")));
    settings.putAll(changes);
    return Workspace.write("job.yaml", new Yaml().dumpAsMap(settings));
  }

  private Program.Running startS3() throws IOException {
    Path home = Workspace.newDirectory("s3");
    List<String> shipped =
        ComposeFile.arguments("s3").stream().filter(word -> !word.startsWith("-ip")).toList();
    return new Program(
            "s3", Workspace.tool("seaweedfs").resolve("bin/weed"), "-logtostderr=true", "server")
        .args(shipped, "-dir=" + home, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port=" + s3Port)
        .args(
            "-master.port=" + Ports.free(),
            "-volume.port=" + Ports.free(),
            "-filer.port=" + Ports.free())
        .args(
            "-filer.localSocket=" + home.resolve("filer"), "-s3.localSocket=" + home.resolve("s3"))
        .env(ComposeFile.environment("s3"))
        .in(home)
        .start();
  }

  private Program.Running startCatalog() throws IOException {
    return Program.java("catalog", "256m", Workspace.tool("catalog") + "/lib/*")
        .args("dev.tidemark.catalog.CatalogServer", catalogPort)
        .env(ComposeFile.environment("catalog"))
        .env(
            "CATALOG_URI", "jdbc:sqlite:" + Workspace.newDirectory("catalog").resolve("catalog.db"))
        .env("CATALOG_S3_ENDPOINT", Http.loopback(s3Port))
        .start();
  }
}

package dev.tidemark.catalogs;

import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.PostgresServer;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;
import org.yaml.snakeyaml.Yaml;

/**
 * The catalogs and the S3 behind them, each started on first use and shared by all tests. Each
 * gives its address.
 */
public final class Servers {
  /** What the example settings and the AWS SDK read. */
  public static final Map<String, String> ENVIRONMENT =
      Map.of(
          "AWS_ACCESS_KEY_ID",
          "test",
          "AWS_SECRET_ACCESS_KEY",
          "test",
          "AWS_REGION",
          "us-east-1",
          "CATALOG_PASSWORD",
          "a password of the tests");

  static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  /** S3 and Glue, with the bucket {@code lake}. */
  static final Once<String> MOTO =
      new Once<>(
          () -> {
            int port = Ports.free();
            new Program(
                    "moto",
                    Workspace.tool("moto").resolve("bin/moto_server"),
                    "-H",
                    "127.0.0.1",
                    "-p",
                    port)
                .start()
                .awaitReady(() -> send("PUT", "http://127.0.0.1:" + port + "/lake") == 200);
            return "127.0.0.1:" + port;
          });

  static final Once<String> REST =
      new Once<>(
          () -> {
            int port = Ports.free();
            return listening(
                port,
                Program.java("catalog", "256m", Workspace.tool("catalog") + "/lib/*")
                    .args("dev.tidemark.catalog.CatalogServer", port)
                    .env(ENVIRONMENT)
                    .env(
                        "CATALOG_URI",
                        "jdbc:sqlite:" + Workspace.newDirectory("catalog").resolve("catalog.db"))
                    .env("CATALOG_CLIENTS", "1")
                    .env("CATALOG_WAREHOUSE", "s3://lake/rest")
                    .env("CATALOG_IO__IMPL", "org.apache.iceberg.aws.s3.S3FileIO")
                    .env("CATALOG_S3_PATH__STYLE__ACCESS", "true")
                    .env("CATALOG_S3_ENDPOINT", "http://" + MOTO.get()));
          });

  static final Once<String> POSTGRESQL =
      new Once<>(
          () ->
              "127.0.0.1:"
                  + PostgresServer.start("tidemark", ENVIRONMENT.get("CATALOG_PASSWORD"), List.of())
                      .port());

  static final Once<String> NESSIE =
      new Once<>(
          () -> {
            int port = Ports.free();
            String s3 = "-Dnessie.catalog.service.s3.default-options.";
            return listening(
                port,
                new Program(
                        "nessie",
                        Workspace.tool("java-21").resolve("lib/jvm/bin/java"),
                        "-Xmx512m",
                        List.of(Program.QUICK_START.split(" ")),
                        "-XX:+UseSerialGC")
                    .args(
                        "-Dquarkus.http.host=127.0.0.1",
                        "-Dquarkus.http.port=" + port,
                        "-Dquarkus.management.host=127.0.0.1",
                        "-Dquarkus.management.port=" + Ports.free(),
                        "-Dquarkus.otel.sdk.disabled=true")
                    .args(
                        "-Dnessie.catalog.default-warehouse=lake",
                        "-Dnessie.catalog.warehouses.lake.location=s3://lake/nessie")
                    .args(
                        s3 + "region=us-east-1",
                        s3 + "endpoint=http://" + MOTO.get(),
                        s3 + "path-style-access=true",
                        s3 + "request-signing-enabled=false",
                        s3 + "access-key=urn:nessie-secret:quarkus:lake",
                        "-Dlake.name=test",
                        "-Dlake.secret=test")
                    .args("-jar", Workspace.tool("nessie").resolve("nessie.jar"))
                    .env(ENVIRONMENT)
                    .in(Workspace.newDirectory("nessie")));
          });

  public static final Once<Path> HIVE_WAREHOUSE = new Once<>(() -> Workspace.newDirectory("hive"));

  public static final Once<String> HIVE =
      new Once<>(
          () -> {
            int port = Ports.free();
            return listening(
                port,
                Program.java("metastore", "256m", Workspace.tool("hive") + "/lib/*")
                    .args("dev.tidemark.hive.MetastoreServer", port, HIVE_WAREHOUSE.get())
                    .in(Workspace.newDirectory("metastore")));
          });

  private Servers() {}

  private static String listening(int port, Program server) throws IOException {
    server
        .start()
        .awaitReady(
            () -> {
              try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return socket.isConnected();
              }
            });
    return "127.0.0.1:" + port;
  }

  static int send(String method, String url) throws IOException, InterruptedException {
    return CLIENT
        .send(
            HttpRequest.newBuilder(URI.create(url))
                .method(method, HttpRequest.BodyPublishers.noBody())
                .build(),
            HttpResponse.BodyHandlers.discarding())
        .statusCode();
  }

  /** The catalog section of a shipped example, pointed at a server here and at moto. */
  public static Map<String, String> example(String name, String address) throws Exception {
    Map<String, Map<String, Object>> file =
        new Yaml()
            .load(
                Workspace.read("examples/catalogs/" + name + ".yaml")
                    .replace("https://catalog", "http://catalog")
                    .replace("catalog.example.com", address));
    Map<String, String> catalog = new TreeMap<>();
    file.get("catalog").forEach((setting, value) -> catalog.put(setting, value.toString()));
    if (name.equals("hive")) {
      catalog.put("warehouse", HIVE_WAREHOUSE.get().toString());
      return catalog;
    }
    catalog.putAll(
        Map.of(
            "s3.endpoint",
            "http://" + MOTO.get(),
            "s3.path-style-access",
            "true",
            "glue.endpoint",
            "http://" + MOTO.get()));
    return catalog;
  }

  /** A folder with the jars that docs/guides/catalogs.md lists for Hive. */
  public static Path hiveClient() throws IOException {
    Path folder = Files.createDirectory(Workspace.newDirectory("extra jars").resolve("lib"));
    String list =
        StringUtils.substringBetween(
            Workspace.read("docs/guides/catalogs.md"), "for jar in ", "; do");
    for (String artifact : list.replace("\\", "").strip().split("\\s+")) {
      String jar = StringUtils.substringAfter(artifact, ':').replace(':', '-') + ".jar";
      Files.copy(Workspace.tool("hive").resolve("lib").resolve(jar), folder.resolve(jar));
    }
    return folder;
  }
}

package dev.tidemark.readers;

import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** A one-node Trino on loopback, with only its Iceberg connector, on the embedded catalog. */
final class Trino implements AutoCloseable {
  private final HttpClient client = HttpClient.newHttpClient();
  private final String url;
  private final Child server;

  Trino(Lakehouse lake) throws Exception {
    Path installed = Child.tool("trino").resolve("opt/trino-server");
    Path home = Files.createTempDirectory(lake.folder, "trino");
    Path plugin = Files.createDirectories(home.resolve("plugin/iceberg"));
    try (Stream<Path> jars = Files.list(installed.resolve("plugin/iceberg"))) {
      for (Path jar :
          Stream.concat(
                  jars,
                  Stream.of(
                      Path.of(
                          org.sqlite
                              .JDBC
                              .class
                              .getProtectionDomain()
                              .getCodeSource()
                              .getLocation()
                              .toURI())))
              .toList()) {
        Files.createSymbolicLink(plugin.resolve(jar.getFileName()), jar);
      }
    }
    Files.writeString(
        Files.createDirectories(home.resolve("catalog")).resolve("lakehouse.properties"),
        StringUtils.substringBetween(documented(), "```properties", "```")
            .replace("/srv/tidemark", lake.catalogFile.getParent().toString()));
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    url = "http://127.0.0.1:" + port;
    Path config =
        Files.writeString(
            home.resolve("config.properties"),
            """
            node.environment=test
            node.bind-ip=127.0.0.1
            node.internal-address=127.0.0.1
            http-server.http.port=%d
            http-server.log.enabled=false
            discovery.uri=%s
            plugin.dir=%3$s/plugin
            catalog.config-dir=%3$s/catalog
            """
                .formatted(port, url, home));
    server =
        Child.java(
            lake.folder,
            List.of(
                "-Dconfig=" + config,
                "-Djdk.attach.allowAttachSelf=true",
                "-cp",
                installed + "/lib/*",
                "io.trino.server.TrinoServer"));
  }

  /** The section about Trino in the docs. */
  static String documented() throws IOException {
    return StringUtils.substringBetween(
        Files.readString(Child.ROOT.resolve("docs/guides/query.md")), "## Trino", "\n## ");
  }

  /** The server answers queries about itself before it has learnt that its node can read tables. */
  void awaitReady(String table) {
    await()
        .atMost(Lakehouse.PATIENCE)
        .pollInterval(Duration.ofSeconds(1))
        .failFast(server::assertAlive)
        .ignoreExceptionsInstanceOf(IOException.class)
        .until(() -> !query("SELECT * FROM lakehouse." + table + " LIMIT 1").isEmpty());
  }

  /** Each row is an array of its values. */
  List<JsonNode> query(String sql) throws IOException, InterruptedException {
    List<JsonNode> rows = new ArrayList<>();
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(url + "/v1/statement"))
            .POST(HttpRequest.BodyPublishers.ofString(sql));
    while (true) {
      JsonNode page =
          new ObjectMapper()
              .readTree(
                  client
                      .send(
                          request.header("X-Trino-User", "test").build(),
                          HttpResponse.BodyHandlers.ofString())
                      .body());
      if (page.has("error")) {
        throw new IOException(page.at("/error/message").asText());
      }
      page.path("data").forEach(rows::add);
      if (!page.has("nextUri")) {
        return rows;
      }
      request = HttpRequest.newBuilder(URI.create(page.get("nextUri").asText()));
    }
  }

  @Override
  public void close() {
    server.close();
  }
}

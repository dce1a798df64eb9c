package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.table.LocalFileIo;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Iceberg's reference REST catalog, behind a gateway that can lose the answers to commits. */
final class RestGateway implements AutoCloseable {
  private static final List<Integer> GATEWAY_ERRORS = List.of(502, 504, 503, 429);

  /** What becomes of a commit that the gateway has not seen before. */
  enum Mode {
    PASS,
    /** It lands, and the client is told of a gateway error. */
    LOSE_ANSWER,
    /** The client is told of an error, and it lands just before the table's next commit. */
    LAND_LATE
  }

  private final HttpClient client = HttpClient.newHttpClient();
  private final Set<String> seen = new HashSet<>();
  private final Map<URI, HttpRequest> held = new HashMap<>();
  private final Program.Running catalog;
  private final HttpServer gateway;
  private final String backend;
  private volatile Mode mode = Mode.PASS;
  private volatile Runnable beforeNextCommit = () -> {};
  private int faults;

  /** Skips the test if the catalog is not installed. */
  RestGateway(Path folder) throws IOException {
    String classPath =
        Workspace.tool("catalog").resolve("lib/*")
            + File.pathSeparator
            + Workspace.ROOT.resolve("core/target/classes");
    int port = Ports.free();
    backend = "http://127.0.0.1:" + port;
    catalog =
        Program.java("catalog", "256m", classPath)
            .args("dev.tidemark.catalog.CatalogServer", port)
            .env("CATALOG_URI", "jdbc:sqlite:" + folder.resolve("rest.db"))
            .env("CATALOG_CLIENTS", "1")
            .env("CATALOG_WAREHOUSE", folder.resolve("rest"))
            .env("CATALOG_IO__IMPL", LocalFileIo.class.getName())
            .start();
    gateway = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    gateway.createContext("/", this::handle);
    gateway.start();
    await()
        .atMost(Tool.PATIENCE)
        .ignoreExceptions()
        .until(
            () ->
                send(HttpRequest.newBuilder(URI.create(backend + "/v1/config")).build())
                        .statusCode()
                    == 200);
  }

  Map<String, String> settings() {
    return settings("http://127.0.0.1:" + gateway.getAddress().getPort());
  }

  /** For a client that does not go through the gateway. */
  Map<String, String> directSettings() {
    return settings(backend);
  }

  private static Map<String, String> settings(String uri) {
    return Map.of("type", "rest", "uri", uri, "io-impl", LocalFileIo.class.getName());
  }

  void set(Mode other) {
    mode = other;
  }

  /** Runs {@code action} once, when a commit has been sent and has not reached the catalog. */
  void beforeNextCommit(Runnable action) {
    beforeNextCommit = action;
  }

  synchronized int faults() {
    return faults;
  }

  private synchronized void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      byte[] body = exchange.getRequestBody().readAllBytes();
      HttpRequest request =
          HttpRequest.newBuilder(URI.create(backend + exchange.getRequestURI()))
              .header("Content-Type", "application/json")
              .method(exchange.getRequestMethod(), HttpRequest.BodyPublishers.ofByteArray(body))
              .build();
      boolean commit =
          request.method().equals("POST") && request.uri().getPath().contains("/tables/");
      if (commit) {
        Runnable action = beforeNextCommit;
        beforeNextCommit = () -> {};
        action.run();
      }
      HttpRequest late = commit ? held.remove(request.uri()) : null;
      if (late != null) {
        send(late);
      } else if (commit && mode == Mode.LAND_LATE) {
        held.put(request.uri(), request);
        faults++;
        exchange.sendResponseHeaders(500, -1);
        return;
      }
      HttpResponse<byte[]> answer = send(request);
      if (commit && mode == Mode.LOSE_ANSWER && seen.add(request.uri() + new String(body, UTF_8))) {
        exchange.sendResponseHeaders(GATEWAY_ERRORS.get(faults++ % GATEWAY_ERRORS.size()), -1);
        return;
      }
      exchange.getResponseHeaders().add("Content-Type", "application/json");
      exchange.sendResponseHeaders(
          answer.statusCode(), answer.body().length == 0 ? -1 : answer.body().length);
      exchange.getResponseBody().write(answer.body());
    }
  }

  private HttpResponse<byte[]> send(HttpRequest request) throws IOException {
    try {
      return client.send(request, HttpResponse.BodyHandlers.ofByteArray());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
  }

  @Override
  public void close() {
    gateway.stop(0);
    catalog.close();
  }
}

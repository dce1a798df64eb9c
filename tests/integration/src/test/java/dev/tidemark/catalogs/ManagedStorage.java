package dev.tidemark.catalogs;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** S3 that takes only the credentials it has handed out, each for one table and a few seconds. */
final class ManagedStorage extends Gateway {
  static final Duration LIFE = Duration.ofSeconds(8);

  private record Grant(String prefix, long untilMillis) {}

  private final Map<String, Grant> grants = new ConcurrentHashMap<>();
  private final Set<String> written = ConcurrentHashMap.newKeySet();
  private final Set<String> forbidden;

  /** {@code forbidden} holds any of delete, list and overwrite. */
  ManagedStorage(String... forbidden) throws Exception {
    super(Servers.MOTO.get());
    this.forbidden = Set.of(forbidden);
  }

  /** The client's settings for the table at this location. */
  Map<String, String> vend(String location) {
    String token = UUID.randomUUID().toString();
    Grant grant =
        new Grant(location.replace("s3:/", "") + "/", System.currentTimeMillis() + LIFE.toMillis());
    grants.put(token, grant);
    return Map.of(
        "s3.endpoint",
        "http://" + address(),
        "s3.access-key-id",
        "vended",
        "s3.secret-access-key",
        "vended",
        "s3.session-token",
        token,
        "s3.session-token-expires-at-ms",
        "" + grant.untilMillis());
  }

  @Override
  void handle(HttpExchange exchange, byte[] body) throws IOException, InterruptedException {
    String query = Objects.requireNonNullElse(exchange.getRequestURI().getQuery(), "");
    String path = exchange.getRequestURI().getPath();
    String method = exchange.getRequestMethod();
    String action =
        query.contains("list-type")
            ? "list"
            : method.equals("DELETE") || query.equals("delete")
                ? "delete"
                : method.equals("PUT") && !written.add(path) ? "overwrite" : method;
    String reached =
        action.equals("list") ? path + "/" + query.replaceFirst(".*prefix=", "") : path;
    Grant grant =
        grants.get(String.valueOf(exchange.getRequestHeaders().getFirst("X-Amz-Security-Token")));
    String fault =
        grant == null || grant.untilMillis() < System.currentTimeMillis()
            ? "expired"
            : !reached.startsWith(grant.prefix())
                ? "another table's"
                : forbidden.contains(action) ? action : null;
    if (fault != null) {
      refused.add(fault + " " + reached);
      answer(
          exchange,
          403,
          "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
              .getBytes(UTF_8));
      return;
    }
    HttpResponse<byte[]> answer = pass(exchange, exchange.getRequestURI().toString(), body);
    Stream.of("Content-Length", "Content-Range", "ETag")
        .forEach(
            name ->
                answer
                    .headers()
                    .firstValue(name)
                    .ifPresent(value -> exchange.getResponseHeaders().set(name, value)));
    // S3 tells only those who may list a bucket that a file is missing.
    answer(
        exchange,
        answer.statusCode() == 404 && forbidden.contains("list") ? 403 : answer.statusCode(),
        answer.body());
  }
}

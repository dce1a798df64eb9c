package dev.tidemark.stack;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;

/** Plain calls to the REST APIs of the stack. A status other than 2xx is an IOException. */
final class Http {
  static final ObjectMapper JSON = new ObjectMapper();
  private static final HttpClient CLIENT =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private Http() {}

  static String loopback(int port) {
    return "http://127.0.0.1:" + port;
  }

  static String text(String url) throws IOException, InterruptedException {
    return exchange("GET", url, BodyPublishers.noBody());
  }

  static JsonNode get(String url) throws IOException, InterruptedException {
    return JSON.readTree(text(url));
  }

  static JsonNode send(String method, String url) throws IOException, InterruptedException {
    return JSON.readTree(exchange(method, url, BodyPublishers.noBody()));
  }

  static JsonNode post(String url, Object body) throws IOException, InterruptedException {
    return send("POST", url, body);
  }

  static JsonNode send(String method, String url, Object body)
      throws IOException, InterruptedException {
    return JSON.readTree(
        exchange(method, url, BodyPublishers.ofString(JSON.writeValueAsString(body))));
  }

  private static String exchange(String method, String url, BodyPublisher body)
      throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url))
            .method(method, body)
            .header("Content-Type", "application/json")
            .timeout(Duration.ofMinutes(2))
            .build();
    HttpResponse<String> response = CLIENT.send(request, BodyHandlers.ofString());
    if (response.statusCode() / 100 != 2) {
      throw new IOException(
          "%s %s gave %d: %s".formatted(method, url, response.statusCode(), response.body()));
    }
    return response.body();
  }
}

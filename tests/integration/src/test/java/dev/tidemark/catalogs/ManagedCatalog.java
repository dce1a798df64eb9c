package dev.tidemark.catalogs;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import dev.tidemark.common.Json;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Iceberg's reference REST catalog, made to enforce the rules that a service documents. */
final class ManagedCatalog extends Gateway {
  private final String service;
  private final ManagedStorage storage;

  /** {@code service} is the name of its example settings. */
  ManagedCatalog(String service, String... forbidden) throws Exception {
    super(Servers.REST.get());
    this.service = service;
    this.storage = new ManagedStorage(forbidden);
  }

  Map<String, String> settings() throws Exception {
    return Servers.example(service, address());
  }

  /** By the catalog and by its storage. */
  List<String> allRefused() {
    return Stream.concat(refused.stream(), storage.refused.stream()).toList();
  }

  @Override
  void handle(HttpExchange exchange, byte[] body) throws IOException, InterruptedException {
    String path = exchange.getRequestURI().toString().replaceFirst("^.*?/v1/", "/v1/");
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    byte[] passed = body;
    if (exchange.getRequestMethod().equals("POST") && path.matches(".*/tables(/[^/]*)?")) {
      ObjectNode request = (ObjectNode) Json.MAPPER.readTree(body);
      String fault = fault(request);
      if (fault != null) {
        refused.add(fault);
        answer(
            exchange,
            400,
            Json.MAPPER.writeValueAsBytes(
                Map.of(
                    "error",
                    Map.of("message", fault, "type", "BadRequestException", "code", 400))));
        return;
      }
      if (path.endsWith("/tables") && service.equals("s3-tables")) {
        String bucket = UUID.randomUUID() + "--table-s3";
        Servers.send("PUT", "http://" + storage.backend() + "/" + bucket);
        request.put("location", "s3://" + bucket);
      }
      passed = Json.MAPPER.writeValueAsBytes(request);
    }
    HttpResponse<byte[]> answer = pass(exchange, path, passed);
    JsonNode json = Json.MAPPER.readTree(answer.body());
    if (json.has("metadata")) {
      ((ObjectNode) json)
          .set(
              "config",
              Json.MAPPER.valueToTree(storage.vend(json.at("/metadata/location").asText())));
    }
    answer(
        exchange,
        answer.statusCode(),
        json.isMissingNode() ? answer.body() : Json.MAPPER.writeValueAsBytes(json));
  }

  /** Why the service would refuse a request that creates or changes a table. */
  private @Nullable String fault(JsonNode request) {
    List<String> actions = request.findValuesAsText("action");
    String text = request.toString();
    Map<String, Boolean> rules = new LinkedHashMap<>();
    if (service.equals("s3-tables") || service.equals("unity")) {
      rules.put("name", !request.path("name").asText("a").matches("[a-z0-9][a-z0-9_]*"));
      rules.put(
          "location",
          request.hasNonNull("location")
              || text.matches(".*\"write\\.((data|metadata)\\.path|location-provider).*"));
      rules.put(
          "tag",
          request.findValuesAsText("ref-name").stream().anyMatch(ref -> !ref.equals("main")));
      rules.put("staged creation", request.path("stage-create").asBoolean());
    }
    if (service.equals("s3-tables")) {
      rules.put("retention property", text.contains("history.expire."));
    }
    if (service.equals("unity")) {
      rules.put(
          "identifier fields",
          request.findValues("identifier-field-ids").stream().anyMatch(ids -> !ids.isEmpty()));
      rules.put("several snapshots", Collections.frequency(actions, "add-snapshot") > 1);
      rules.put(
          "delete files in format 2",
          text.contains("added-delete-files") && !text.contains("first-row-id"));
      rules.put(
          "partition transform",
          request.findValuesAsText("transform").stream()
              .anyMatch(transform -> !transform.equals("identity")));
      rules.put("expiry", actions.contains("remove-snapshots"));
    }
    return rules.keySet().stream().filter(rules::get).findFirst().orElse(null);
  }

  @Override
  public void close() {
    storage.close();
    super.close();
  }
}

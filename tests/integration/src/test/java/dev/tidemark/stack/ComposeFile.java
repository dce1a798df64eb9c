package dev.tidemark.stack;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.yaml.snakeyaml.Yaml;

/** The settings in docker-compose.yml, from which the local processes are configured too. */
final class ComposeFile {
  static final Path PATH = Workspace.ROOT.resolve("docker-compose.yml");
  private static final JsonNode SERVICES = services();

  private ComposeFile() {}

  static Map<String, String> environment(String service) {
    Map<String, String> variables = new LinkedHashMap<>();
    SERVICES
        .required(service)
        .required("environment")
        .forEachEntry((name, value) -> variables.put(name, value.asText()));
    return variables;
  }

  /** The variables that start with a prefix, as the Kafka images turn them into properties. */
  static Map<String, String> properties(String service, String prefix) {
    Map<String, String> properties = new LinkedHashMap<>();
    environment(service)
        .forEach(
            (name, value) -> {
              if (name.startsWith(prefix)) {
                String rest = name.substring(prefix.length());
                properties.put(rest.toLowerCase(Locale.ROOT).replace('_', '.'), value);
              }
            });
    return properties;
  }

  /** The words of a service's command after the first, which names the program. */
  static List<String> arguments(String service) {
    return SERVICES
        .required(service)
        .required("command")
        .valueStream()
        .skip(1)
        .map(JsonNode::asText)
        .toList();
  }

  static String s3Secret() {
    return environment("s3").get("AWS_SECRET_ACCESS_KEY");
  }

  static String debeziumPassword() {
    return environment("connect").get("DEBEZIUM_PASSWORD");
  }

  private static JsonNode services() {
    try {
      Object document = new Yaml().load(Files.readString(PATH));
      return Http.JSON.valueToTree(document).required("services");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}

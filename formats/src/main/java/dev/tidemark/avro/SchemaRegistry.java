package dev.tidemark.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.avro.SchemaId.Kind;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.TidemarkException;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.iceberg.shaded.org.apache.avro.AvroRuntimeException;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Fetches schemas from Confluent's API or from Apicurio's own. */
final class SchemaRegistry {
  private static final Pattern CONTEXT = Pattern.compile("^:\\.[^:]*:");

  private final RegistryClient client;
  private final String url;
  private final @Nullable String useId;

  SchemaRegistry(RegistrySettings registry) {
    this.client = new RegistryClient(registry);
    this.url = StringUtils.stripEnd(registry.url(), "/");
    this.useId = registry.settings().get(RegistrySettings.USE_ID);
  }

  /**
   * Throws {@link BadRecordException} if the registry has no such Avro schema.
   *
   * @param side {@code key} or {@code value}
   */
  Schema schema(SchemaId id, String side) {
    try {
      if (id.kind() == Kind.GUID) {
        return withReferences(get(url + "/schemas/guids/" + id, id), "", id);
      }
      return id.kind() == Kind.SHORT && useId == null && !url.contains("/apis/registry")
          ? ofSubject(id, id.topic() + "-" + side)
          : ofApicurio(id);
    } catch (AvroRuntimeException e) {
      throw notAvro(id);
    }
  }

  /** Each context of a registry numbers its schemas. The subject tells it which one is meant. */
  private Schema ofSubject(SchemaId id, String subject) {
    String address = url + "/schemas/ids/" + id;
    String query = "?subject=" + encoded(subject);
    JsonNode answer = client.getIfAllowed(address + query);
    // Some registries know an id only under its own subject, which another strategy may have named.
    answer = answer.isMissingNode() ? get(address, id) : answer;
    String owner = answer.path("subject").asText(subject);
    if (!owner.equals(subject) && contextOf(owner).isEmpty() && !url.contains("/contexts/")) {
      checkOneContext(id, answer);
    }
    if (!answer.has("subject") && !answer.path("references").isEmpty()) {
      owner = client.getIfAllowed(address + "/subjects" + query).path(0).asText();
    }
    return withReferences(answer, contextOf(owner), id);
  }

  private void checkOneContext(SchemaId id, JsonNode answer) {
    for (JsonNode context : client.getIfAllowed(url + "/contexts")) {
      JsonNode other =
          client.getIfAllowed(
              url + "/schemas/ids/" + id + "?subject=" + encoded(":" + context.asText() + ":"));
      if (other.has("schema") && !other.path("schema").equals(answer.path("schema"))) {
        throw TidemarkException.failed(
            ("The id %s names different schemas in the registry's default context and in %s, and"
                    + " no subject of %s tells which. Name the connector's context, with"
                    + " --schema-registry %s/contexts/%s or %4$s/contexts/:.: for the default one.")
                .formatted(id, context.asText(), id.topic(), url, context.asText()));
      }
    }
  }

  private static String contextOf(String subject) {
    Matcher context = CONTEXT.matcher(subject);
    return context.find() ? context.group() : "";
  }

  private Schema withReferences(JsonNode answer, String context, SchemaId id) {
    return withReferences(answer, context, parser(), new HashSet<>(), id);
  }

  /** A reference that names no context is in that of the schema which has it. */
  private Schema withReferences(
      JsonNode answer, String context, Schema.Parser parser, Set<String> known, SchemaId id) {
    if (!answer.path("schemaType").asText("AVRO").equals("AVRO")) {
      throw notAvro(id);
    }
    String own = StringUtils.defaultIfEmpty(contextOf(answer.path("subject").asText()), context);
    for (JsonNode reference : answer.path("references")) {
      String named = reference.path("subject").asText();
      String subject = contextOf(named).isEmpty() ? own + named : named;
      String path =
          "/subjects/" + encoded(subject) + "/versions/" + reference.path("version").asLong();
      if (known.add(path)) {
        withReferences(get(url + path, id), contextOf(subject), parser, known, id);
      }
    }
    return parser.parse(answer.path("schema").asText());
  }

  private Schema ofApicurio(SchemaId id) {
    boolean v3 = url.contains("/apis/registry/v3");
    String api =
        StringUtils.substringBefore(url, "/apis/") + "/apis/registry/" + (v3 ? "v3" : "v2");
    if (id.kind() == Kind.GLOBAL
        || (id.kind() != Kind.CONTENT
            && (useId == null ? id.kind() == Kind.LONG : useId.equals("globalId")))) {
      String whole = v3 ? "?references=DEREFERENCE" : "?dereference=true";
      return parser().parse(get(api + "/ids/globalIds/" + id + whole, id).toString());
    }
    String content = api + "/ids/contentIds/" + id;
    return new Artifacts(api, v3 ? "/content" : "", id)
        .parse(content + (v3 ? "" : "/"), content + "/references");
  }

  /** Apicurio gives a content as it was registered, and names its references apart from it. */
  private final class Artifacts {
    private final String api;
    private final String contentSuffix;
    private final SchemaId id;
    private final Set<String> fetched = new HashSet<>();
    private final Map<String, Schema> types = new HashMap<>();

    Artifacts(String api, String contentSuffix, SchemaId id) {
      this.api = api;
      this.contentSuffix = contentSuffix;
      this.id = id;
    }

    Schema parse(String content, String references) {
      String text = get(content, id).toString();
      try {
        return parse(parser(), text);
      } catch (RuntimeException lacksAType) {
        for (JsonNode reference : client.get(references)) {
          String version =
              "%s/groups/%s/artifacts/%s/versions/%s"
                  .formatted(
                      api,
                      encoded(reference.path("groupId").asText("default")),
                      encoded(reference.path("artifactId").asText()),
                      encoded(reference.path("version").asText()));
          if (fetched.add(version)) {
            parse(version + contentSuffix, version + "/references");
          }
        }
        return parse(parser().addTypes(types), text);
      }
    }

    private Schema parse(Schema.Parser parser, String text) {
      Schema schema = parser.parse(text);
      types.putAll(parser.getTypes());
      return schema;
    }
  }

  private static Schema.Parser parser() {
    return new Schema.Parser().setValidateDefaults(false);
  }

  private static String encoded(String name) {
    return URLEncoder.encode(name, UTF_8).replace("+", "%20");
  }

  private JsonNode get(String address, SchemaId id) {
    JsonNode answer = client.get(address);
    if (answer.isMissingNode()) {
      throw new BadRecordException(
          "The registry at "
              + url
              + " does not know the schema "
              + id
              + ", or one that it refers to. Check that --schema-registry is the connector's, and"
              + " run replay once it has the schema.");
    }
    return answer;
  }

  private static BadRecordException notAvro(SchemaId id) {
    return new BadRecordException(
        "The schema "
            + id
            + " is not a valid Avro schema. Protobuf and JSON Schema are not read:"
            + " have the connector write Avro or JSON.");
  }
}

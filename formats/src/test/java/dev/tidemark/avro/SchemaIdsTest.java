package dev.tidemark.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.mirror.Learned;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How a record names its schema, against answers in the form that each registry gives them. */
class SchemaIdsTest {
  private static final String GUID = "00112233-4455-6677-8899-aabbccddeeff";
  private static final String GUID_BYTES = "0100112233445566778899aabbccddeeff";

  /** The id 1, and then the number 21. */
  private static final String FRAMED = "00000000012a";

  private final Map<String, String> answers = new ConcurrentHashMap<>();
  private HttpServer server;

  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            String query = exchange.getRequestURI().getQuery();
            String answer =
                answers.get(
                    exchange.getRequestURI().getPath() + (query == null ? "" : "?" + query));
            exchange.sendResponseHeaders(answer == null ? 404 : 200, 0);
            exchange.getResponseBody().write(String.valueOf(answer).getBytes(UTF_8));
          }
        });
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @Test
  void oneIdMeansAnotherSchemaInEachContext() {
    answer("/schemas/ids/1", Map.of("schema", record("Row", "plain", "long")));
    for (String context : List.of("north", "south")) {
      answer(
          "/schemas/ids/1?subject=" + context + "-value",
          Map.of(
              "subject",
              ":." + context + ":" + context + "-value",
              "schema",
              record("Row", context, "long")));
    }
    AvroRecords records = records("");

    assertThat(read(records, "north", FRAMED)).isEqualTo("{\"north\":21}");
    assertThat(read(records, "south", FRAMED)).isEqualTo("{\"south\":21}");
    assertThat(read(records, "other", FRAMED)).isEqualTo("{\"plain\":21}");
  }

  @Test
  void aReferenceIsLookedUpInItsSchemasContext() {
    answer(
        "/schemas/ids/1?subject=t-value",
        Map.of(
            "schema",
            record("Row", "inner", "Part"),
            "references",
            List.of(Map.of("subject", "part", "version", 1))));
    answer("/schemas/ids/1/subjects?subject=t-value", List.of(":.north:t-value"));
    answer("/subjects/part/versions/1", Map.of("schema", record("Part", "wrong", "long")));
    answer("/subjects/:.north:part/versions/1", Map.of("schema", record("Part", "right", "long")));

    assertThat(read(records(""), "t", FRAMED)).isEqualTo("{\"inner\":{\"right\":21}}");
  }

  @Test
  void anIdThatNoSubjectTiesToOneOfSeveralContextsIsNotGuessed() {
    Object ofAnother = Map.of("subject", "Row", "schema", record("Row", "plain", "long"));
    answer("/schemas/ids/1?subject=t-value", ofAnother);
    answer("/contexts", List.of(".", ".north"));
    assertThat(read(records(""), "t", FRAMED)).isEqualTo("{\"plain\":21}");

    Object north = Map.of("subject", ":.north:Row", "schema", record("Row", "north", "long"));
    answer("/schemas/ids/1?subject=:.north:", north);
    assertThatThrownBy(() -> read(records(""), "t", FRAMED))
        .isInstanceOf(TidemarkException.class)
        .hasMessageContaining("/contexts/.north");

    answer("/contexts/.north/schemas/ids/1", north);
    assertThat(read(records("/contexts/.north"), "t", FRAMED)).isEqualTo("{\"north\":21}");
  }

  @ParameterizedTest
  @CsvSource({GUID_BYTES + ",2a", "0000000001,2a", "," + GUID_BYTES + "2a"})
  void confluentsIdMayBeAGuidAndStandInAHeader(String header, String value) {
    Object schema = Map.of("schema", record("Row", "n", "long"));
    answer(
        header == null || header.startsWith("01") ? "/schemas/guids/" + GUID : "/schemas/ids/1",
        schema);
    Headers headers = new RecordHeaders();
    if (header != null) {
      headers.add("__value_schema_id", HexFormat.of().parseHex(header));
      assertThat(new AvroRecords(null).read("t", null, bytes(value), headers).problem())
          .contains("--schema-registry");
    }

    assertThat(payload(records("").read("t", null, bytes(value), headers))).isEqualTo("{\"n\":21}");
  }

  @ParameterizedTest
  @CsvSource({"/apis/registry/v2,/,''", "/apis/registry/v3,'',/content"})
  void apicuriosContentMayReferToOtherArtifacts(String api, String slash, String content) {
    String part = api + "/groups/default/artifacts/a part/versions/1";
    answers.put(api + "/ids/contentIds/1" + slash, record("Row", "outer", "Part"));
    answer(
        api + "/ids/contentIds/1/references",
        List.of(Map.of("artifactId", "a part", "version", "1", "name", "Part")));
    answers.put(part + content, record("Part", "inner", "Leaf"));
    answer(
        part + "/references",
        List.of(Map.of("groupId", "g", "artifactId", "leaf", "version", "2", "name", "Leaf")));
    answers.put(api + "/groups/g/artifacts/leaf/versions/2" + content, record("Leaf", "n", "long"));

    assertThat(read(records(api), "t", FRAMED)).isEqualTo("{\"outer\":{\"inner\":{\"n\":21}}}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "long | 21 | 21 | 2a",
        "string | \"!\" | \"!\" | 0221",
        "bytes | \"\\u00ff\" | \"/w==\" | 02ff",
        "double | 2 | 2.0 | 0000000000000040"
      })
  void aDefaultIsSpelledAndKnownAsAValueOfItsType(
      String type, String given, String json, String hex) {
    String field =
        "{'name':'n','type':[{'type':'%s','connect.default':%s},'null']}".replace('\'', '"');
    String schema =
        "{\"type\":\"record\",\"name\":\"Row\",\"fields\":[" + field.formatted(type, given) + "]}";
    answer("/schemas/ids/1", Map.of("schema", schema));
    AvroRecords records = records("");

    AvroRecords.Parts parts =
        records.read("t", null, bytes("000000000100" + hex), new RecordHeaders());

    assertThat(new String(requireNonNull(parts.value()).json(), UTF_8))
        .contains("\"default\":" + json, "\"n\":" + json);
    assertThat(records.seen()).containsExactly(Learned.AVRO_DEFAULT_SEEN.of("n").name());
    read(records, "t", "000000000102");
    assertThat(records.seen()).containsExactly(Learned.AVRO_NULL_SEEN.name());
  }

  private AvroRecords records(String path) {
    return new AvroRecords(
        new RegistrySettings("http://127.0.0.1:" + server.getAddress().getPort() + path, Map.of()));
  }

  private void answer(String request, Object json) {
    answers.put(request, Json.write(json));
  }

  private static String record(String name, String field, String type) {
    return Json.write(
        Map.of(
            "type",
            "record",
            "name",
            name,
            "fields",
            List.of(Map.of("name", field, "type", type))));
  }

  private static ByteBuffer bytes(String hex) {
    return ByteBuffer.wrap(HexFormat.of().parseHex(hex));
  }

  private static String read(AvroRecords records, String topic, String hex) {
    return payload(records.read(topic, null, bytes(hex), new RecordHeaders()));
  }

  private static String payload(AvroRecords.Parts parts) {
    assertThat(parts.problem()).isNull();
    return Json.read(new String(requireNonNull(parts.value()).json(), UTF_8), JsonNode.class)
        .path("payload")
        .toString();
  }
}

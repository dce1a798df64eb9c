package dev.tidemark.e2e;

import dev.tidemark.common.Json;
import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.net.URI;
import java.net.URLClassLoader;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.commons.io.IOUtils;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.storage.Converter;
import org.jspecify.annotations.Nullable;

/** Apicurio's schema registry on loopback, and its Avro converter. */
public final class Registry {
  /** How a record names its schema. */
  public enum Framing {
    CONFLUENT(
        "/apis/ccompat/v6",
        Map.of("as-confluent", "true", "use-id", "contentId", "headers.enabled", "false")),
    HEADERS("/apis/registry/v2", Map.of()),
    EIGHT_BYTES("/apis/registry/v2", Map.of("headers.enabled", "false"));

    public final String path;

    @SuppressWarnings("ImmutableEnumChecker")
    private final Map<String, String> settings;

    Framing(String path, Map<String, String> settings) {
      this.path = path;
      this.settings = settings;
    }
  }

  private static final Once<Registry> SHARED = new Once<>(Registry::new);

  private final int port = Ports.free();
  private final ClassLoader converters;
  private final JsonConverter json = new JsonConverter();

  private Registry() throws IOException {
    Path installed = Workspace.tool("registry");
    converters =
        new URLClassLoader(
            FileUtils.toURLs(installed.resolve("converter").toFile().listFiles()),
            getClass().getClassLoader());
    json.configure(Map.of("replace.null.with.default", "false"), false);
    Program.java("registry", "384m", ".")
        .args(
            "-Dquarkus.http.host=127.0.0.1",
            "-Dquarkus.http.port=" + port,
            "-Dquarkus.oidc.tenant-enabled=false")
        .args("-jar", installed.resolve("server/apicurio-registry-app-2.3.1.Final-runner.jar"))
        .env("ENABLE_SENTRY", "false")
        .in(Workspace.newDirectory("registry"))
        .start()
        .awaitReady(
            () -> IOUtils.toByteArray(URI.create(url() + "/apis/ccompat/v6/subjects")).length > 0);
  }

  public static Registry shared() throws Exception {
    return SHARED.get();
  }

  public String url() {
    return "http://127.0.0.1:" + port;
  }

  /** Returns the schema's id in Confluent's framing. */
  int register(String subject, String schema) throws IOException, InterruptedException {
    HttpRequest request =
        HttpRequest.newBuilder(
                URI.create(url() + Framing.CONFLUENT.path + "/subjects/" + subject + "/versions"))
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofString(Json.write(Map.of("schema", schema))))
            .build();
    String answer = HttpClient.newHttpClient().send(request, BodyHandlers.ofString()).body();
    return Json.MAPPER.readTree(answer).required("id").asInt();
  }

  /** Sends events that have schemas as the converter writes them. */
  void send(String topic, Framing framing, List<Message> events) throws Exception {
    List<ProducerRecord<byte[], byte[]>> records =
        events.stream()
            .map(
                event ->
                    new ProducerRecord<>(
                        topic, TestKafka.bytes(event.key()), TestKafka.bytes(event.value())))
            .toList();
    convert(framing, records).forEach(TestKafka::send);
  }

  /** Turns records of JSON with schemas into Avro. */
  public List<ProducerRecord<byte[], byte[]>> convert(
      Framing framing, List<ProducerRecord<byte[], byte[]>> records) throws Exception {
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(converters);
    try {
      Converter keys = converter(framing, true);
      Converter values = converter(framing, false);
      List<ProducerRecord<byte[], byte[]>> converted = new ArrayList<>();
      for (ProducerRecord<byte[], byte[]> record : records) {
        Headers headers = new RecordHeaders();
        byte[] key = convert(keys, record.topic(), headers, record.key());
        byte[] value = convert(values, record.topic(), headers, record.value());
        converted.add(
            new ProducerRecord<>(record.topic(), record.partition(), key, value, headers));
      }
      return converted;
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }

  private byte @Nullable [] convert(
      Converter avro, String topic, Headers headers, byte @Nullable [] text) {
    SchemaAndValue data = json.toConnectData(topic, text);
    return text == null ? null : avro.fromConnectData(topic, headers, data.schema(), data.value());
  }

  private Converter converter(Framing framing, boolean forKeys)
      throws ReflectiveOperationException {
    Converter converter =
        (Converter)
            converters
                .loadClass("io.apicurio.registry.utils.converter.AvroConverter")
                .getConstructor()
                .newInstance();
    Map<String, String> settings =
        new HashMap<>(
            Map.of(
                "apicurio.registry.url",
                url() + Framing.HEADERS.path,
                "apicurio.registry.auto-register",
                "true"));
    framing.settings.forEach((name, value) -> settings.put("apicurio.registry." + name, value));
    converter.configure(settings, forKeys);
    return converter;
  }
}

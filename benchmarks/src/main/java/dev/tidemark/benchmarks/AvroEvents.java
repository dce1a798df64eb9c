package dev.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.tidemark.common.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.shaded.org.apache.avro.Schema;
import org.apache.iceberg.shaded.org.apache.avro.io.Encoder;
import org.apache.iceberg.shaded.org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Writes JSON events as Avro in Confluent's framing, and serves their two schemas on loopback. */
final class AvroEvents implements AutoCloseable {
  private final List<Schema> schemas = new ArrayList<>();
  private final HttpServer registry =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

  AvroEvents() throws IOException {
    for (String part : List.of("key", "value")) {
      Schema schema =
          schemaOf(
              Json.MAPPER.readTree(
                  AvroEvents.class.getResourceAsStream("/" + part + "-schema.json")));
      schemas.add(schema);
      byte[] answer = Json.write(Map.of("schema", schema.toString())).getBytes(UTF_8);
      registry.createContext(
          "/schemas/ids/" + schemas.size(),
          request -> {
            request.sendResponseHeaders(200, answer.length);
            request.getResponseBody().write(answer);
            request.close();
          });
    }
    registry.start();
  }

  String url() {
    return "http://127.0.0.1:" + registry.getAddress().getPort();
  }

  ProducerRecord<byte[], byte[]> record(String topic, byte[] jsonKey, byte[] jsonValue) {
    return new ProducerRecord<>(topic, framed(1, jsonKey), framed(2, jsonValue));
  }

  private byte[] framed(int id, byte[] json) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    bytes.writeBytes(new byte[] {0, 0, 0, 0, (byte) id});
    try {
      write(
          schemas.get(id - 1),
          Json.MAPPER.readTree(json),
          EncoderFactory.get().directBinaryEncoder(bytes, null));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  private static Schema schemaOf(JsonNode connect) {
    Schema type =
        switch (connect.path("type").asText()) {
          case "struct" ->
              Schema.createRecord(
                  connect.path("name").asText(),
                  null,
                  null,
                  false,
                  connect
                      .path("fields")
                      .valueStream()
                      .map(field -> new Schema.Field(field.path("field").asText(), schemaOf(field)))
                      .toList());
          case "int32" -> Schema.create(Schema.Type.INT);
          case "int64" -> Schema.create(Schema.Type.LONG);
          case "double" -> Schema.create(Schema.Type.DOUBLE);
          default -> Schema.create(Schema.Type.STRING);
        };
    if (connect.has("name")) {
      type.addProp("connect.name", connect.get("name").asText());
    }
    return connect.path("optional").asBoolean()
        ? Schema.createUnion(Schema.create(Schema.Type.NULL), type)
        : type;
  }

  private static void write(Schema schema, JsonNode value, Encoder out) throws IOException {
    switch (schema.getType()) {
      case UNION -> {
        int branch = value.isNull() || value.isMissingNode() ? 0 : 1;
        out.writeIndex(branch);
        write(schema.getTypes().get(branch), value, out);
      }
      case RECORD -> {
        for (Schema.Field field : schema.getFields()) {
          write(field.schema(), value.path(field.name()), out);
        }
      }
      case INT, LONG -> out.writeLong(value.asLong());
      case DOUBLE -> out.writeDouble(value.asDouble());
      case STRING -> out.writeString(value.asText());
      default -> out.writeNull();
    }
  }

  @Override
  public void close() {
    registry.stop(0);
  }
}

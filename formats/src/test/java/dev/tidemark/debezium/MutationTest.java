package dev.tidemark.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.change.Cells;
import dev.tidemark.change.Change;
import dev.tidemark.common.Counts;
import dev.tidemark.common.Json;
import dev.tidemark.common.TidemarkException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Real events, damaged or respelled at random. */
class MutationTest {
  private static final List<String> CASES =
      List.of("pg-types", "mysql-types", "pg-basic-schemaless", "pg-unwrapped", "pg-composite-key");
  private static final List<String> ODD_VALUES =
      List.of(
          "null",
          "true",
          "-1",
          "1e400",
          "99999999999999999999",
          "\"\"",
          "\"x\"",
          "[]",
          "[[1]]",
          "{}",
          "{\"scale\":1}");
  private static final Map<String, List<JsonNode>> RECORDS = new HashMap<>();

  private static JsonNode record(Random random) throws IOException {
    String name = CASES.get(random.nextInt(CASES.size()));
    if (!RECORDS.containsKey(name)) {
      RECORDS.put(
          name,
          Files.readAllLines(Path.of("../fixtures/cases", name, "events.jsonl")).stream()
              .map(line -> Json.read(line, JsonNode.class))
              .filter(record -> record.hasNonNull("value"))
              .toList());
    }
    return RECORDS.get(name).get(random.nextInt(RECORDS.get(name).size()));
  }

  @Property(seed = "21", tries = 2500)
  void aDamagedRecordIsDecodedOrRejectedAndHarmsNoNeighbour(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    JsonNode record = record(random);
    byte[] key = bytes(record.get("key"));
    Decoding decoding = new Decoding(List.of(), Map.of()).send(key, bytes(record.get("value")));
    Change clean = decoding.changes.get(0);
    byte[] damaged = damaged(record.get("value"), random);
    decoding.changes.clear();
    try {
      decoding.send(random.nextInt(10) == 0 ? damaged(record.get("key"), random) : key, damaged);
      assertThat(decoding.changes.size() + decoding.counts.get(Counts.Kind.IGNORED))
          .as("nothing is dropped")
          .isPositive();
    } catch (TidemarkException stop) {
      assertThat(stop)
          .as("only a valid record of another type stops the job")
          .hasMessageContaining("now arrives as");
    }
    decoding.changes.clear();
    decoding.send(key, bytes(record.get("value")));
    assertThat(decoding.changes.get(0).kind()).isEqualTo(clean.kind());
    assertThat(decoding.changes.get(0).key().remaining()).isEqualTo(clean.key().remaining());
    assertThat(decoding.changes.get(0).row().remaining()).isEqualTo(clean.row().remaining());
  }

  @Property(seed = "22", tries = 500)
  void orderOfMembersAndWhiteSpaceChangeNothing(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    JsonNode record = record(random);
    Decoding decoding =
        new Decoding(List.of(), Map.of())
            .send(bytes(record.get("key")), bytes(record.get("value")));
    decoding.send(
        bytes(shuffled(record.get("key"), random)),
        shuffled(record.get("value"), random).toPrettyString().getBytes(UTF_8));
    assertThat(decoding.changes).hasSize(2);
    assertThat(decoding.last().version()).isEqualTo(decoding.changes.get(0).version());
    assertThat(Cells.join(Cells.split(decoding.last().row())))
        .isEqualTo(Cells.join(Cells.split(decoding.changes.get(0).row())));
  }

  private static JsonNode shuffled(JsonNode node, Random random) {
    if (!node.isObject()) {
      return node;
    }
    List<Map.Entry<String, JsonNode>> members = new ArrayList<>(node.properties());
    Collections.shuffle(members, random);
    ObjectNode object = JsonNodeFactory.instance.objectNode();
    members.forEach(member -> object.set(member.getKey(), shuffled(member.getValue(), random)));
    return object;
  }

  private static byte[] damaged(JsonNode value, Random random) {
    if (random.nextBoolean()) {
      byte[] bytes = bytes(value);
      bytes[
              bytes.length
                  - 1
                  - random.nextInt(
                      random.nextBoolean() ? bytes.length : Math.min(900, bytes.length))] =
          (byte) random.nextInt(256);
      return random.nextInt(8) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length)) : bytes;
    }
    JsonNode copy = value.deepCopy();
    JsonNode parent = copy;
    while (true) {
      List<String> names = parent.properties().stream().map(Map.Entry::getKey).toList();
      String name = names.get(random.nextInt(names.size()));
      JsonNode child =
          parent.get(name).isArray() && !parent.get(name).isEmpty()
              ? parent.get(name).get(random.nextInt(parent.get(name).size()))
              : parent.get(name);
      if (child.isObject() && !child.isEmpty() && random.nextInt(8) > 0) {
        parent = child;
      } else if (random.nextInt(6) == 0) {
        ((ObjectNode) parent).remove(name);
        return bytes(copy);
      } else {
        ((ObjectNode) parent)
            .putRawValue(
                name,
                new com.fasterxml.jackson.databind.util.RawValue(
                    ODD_VALUES.get(random.nextInt(ODD_VALUES.size()))));
        return bytes(copy);
      }
    }
  }

  private static byte[] bytes(JsonNode node) {
    return node.toString().getBytes(UTF_8);
  }
}

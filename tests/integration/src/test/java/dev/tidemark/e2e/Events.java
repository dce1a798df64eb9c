package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.e2e.TestKafka.Message;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Small PostgreSQL events without schemas, whose clocks all follow from the log position. */
public final class Events {
  private Events() {}

  public static Message upsert(String invoice, long quantity, long lsn) {
    return event(
        "u",
        invoice,
        "null",
        "{\"InvoiceNo\":\"" + invoice + "\",\"Quantity\":" + quantity + "}",
        lsn);
  }

  public static Message delete(String invoice, long lsn) {
    return event("d", invoice, "{\"InvoiceNo\":\"" + invoice + "\"}", "null", lsn);
  }

  public static Message event(String op, String invoice, String before, String after, long lsn) {
    long millis = 1_700_000_000_000L + lsn;
    return new Message(
        "{\"InvoiceNo\":\"" + invoice + "\"}",
        "{\"before\":"
            + before
            + ",\"after\":"
            + after
            + ",\"source\":{\"connector\":\"postgresql\",\"lsn\":"
            + lsn
            + ",\"ts_ms\":"
            + millis
            + "},\"op\":\""
            + op
            + "\",\"ts_ms\":"
            + millis
            + "}");
  }

  /** Quantity by InvoiceNo. Fails if a key appears twice. */
  public static Map<String, Long> quantities(List<JsonNode> rows) {
    Map<String, Long> quantities = new TreeMap<>();
    rows.forEach(
        row ->
            assertThat(quantities.put(row.get("InvoiceNo").asText(), row.get("Quantity").asLong()))
                .as("another row of the key %s", row.get("InvoiceNo"))
                .isNull());
    return quantities;
  }
}

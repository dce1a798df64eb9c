package dev.tidemark.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.common.Hash;
import dev.tidemark.common.Json;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.relocated.com.google.common.collect.Maps;
import org.junit.jupiter.api.Test;

class LedgerTest {
  /** As format 4 of the ledger has them. */
  private static final String TOPIC =
      """
      "shop.public.orders":{"id":"abc","offsets":{"0":7,"1":3},\
      "marks":{"0":{"offset":6,"epoch":2,"checksum":-5}},"flattened":true,"enveloped":false,\
      "formerKeys":[{"columns":["a"],"until":{"0":4}}],"bookmark":{},"ofDatabase":false}\
      """;

  private static final String LOG =
      """
      "public.orders":{"id":"1/2/3","offsets":{"0":900},"marks":{},"flattened":false,\
      "enveloped":true,"formerKeys":[{"columns":["a"],"until":{"0":800}}],\
      "bookmark":{"since":"700","slot":"s","table":"public.orders"},"ofDatabase":true}\
      """;

  private static final String TEXT =
      """
      {"format":4,"topics":{%s,%s},"truncatedAt":null,"companions":{"__rejects":"t"},\
      "runId":"r","counts":{"events":1},"rowsAhead":false}\
      """
          .formatted(LOG, TOPIC);

  private final Ledger ledger = Json.read(TEXT, Ledger.class);
  private final Position topic = ledger.positions().get("shop.public.orders");
  private final Position log = ledger.positions().get("public.orders");

  @Test
  void whatIsStoredStaysTheSame() {
    assertThat(Json.write(ledger)).isEqualTo(TEXT);
    assertThat(ledger.place())
        .isEqualTo(
            Long.toHexString(
                Hash.of("{public.orders1/2/3={0=900}, shop.public.ordersabc={0=6:-5, 1=3}}")));
    assertThat(Ledger.byStream(ledger.positions()))
        .isEqualTo(Map.of("1/2/3/0", 900L, "abc/0", 7L, "abc/1", 3L));
  }

  @Test
  void aLogIsNoTopic() {
    assertThat(ledger.topics()).containsOnlyKeys("shop.public.orders");
    assertThat(log).isEqualTo(inLog("1/2/3", 900, new LogPosition.FormerKey(List.of("a"), 800)));
  }

  @Test
  void aReaderMovesOnlyItsOwnPartitionsAndAReplayNoneBack() {
    Position read = inTopic("abc", Map.of(0, 5L));

    assertThat((TopicPosition) topic.then(read, false))
        .returns(Map.of(0, 5L, 1, 3L), TopicPosition::offsets)
        .returns(read, moved -> inTopic("abc", Map.of(0, moved.marks().get(0).offset() + 1)))
        .returns(true, TopicPosition::flattened)
        .returns(4L, moved -> moved.keyedFrom(0));
    assertThat(topic.then(read, true)).isEqualTo(topic);
  }

  @Test
  void onlyTheSameTopicOrLogKeepsItsFormerKeys() {
    Position recreated = inTopic("other", Map.of(0, 1L));

    assertThat(topic.then(recreated, true)).isEqualTo(recreated);
    assertThat(log.then(inLog("restored", 5), true)).isEqualTo(inLog("restored", 5));
    assertThat(inLog("x", 8).afterKey(List.of("b")).then(inLog("x", 9), false))
        .isEqualTo(inLog("x", 9, new LogPosition.FormerKey(List.of("b"), 8)));
  }

  @Test
  void aRewoundLedgerReadsEverythingAgain() {
    assertThat(Ledger.byStream(ledger.rewound().positions()).values())
        .hasSize(3)
        .containsOnly(Ledger.FROM_START);
  }

  private static Position inTopic(String id, Map<Integer, Long> offsets) {
    Map<Integer, TopicPosition.Mark> marks =
        Maps.transformValues(offsets, next -> new TopicPosition.Mark(next - 1, 0, 0));
    return new TopicPosition(id, offsets, marks, false, false, List.of());
  }

  private static Position inLog(String id, long position, LogPosition.FormerKey... keys) {
    return new LogPosition(
        id, position, Map.of("since", "700", "slot", "s", "table", "public.orders"), List.of(keys));
  }
}

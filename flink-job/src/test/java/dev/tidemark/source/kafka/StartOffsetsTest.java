package dev.tidemark.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.kafka.TopicLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartOffsetsTest {
  private static final TopicLayout TOPIC =
      new TopicLayout(
          "t",
          "id",
          TopicLayout.Cleanup.DELETE,
          Map.of(0, 5L, 1, 0L),
          Map.of(0, 20L, 1, 3L),
          Map.of());

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "goes on, id, 12, false, 12, ''",
    "at the start, id, 5, false, 5, ''",
    "at the end, id, 20, false, 20, ''",
    "a broker that had no topic ids, '', 12, false, 12, ''",
    "a replay, id, 12, true, 5, ''",
    "rewound, id, -1, false, 5, ''",
    "expired, id, 4, false, 5, Offsets 4 to 4",
    "expired in a replay, id, 2, true, 5, Offsets 2 to 4",
    "past the end, id, 21, false, 5, ends at offset 20",
    "grown again, id, 15, false, 5, lost records that the table read before offset 15",
    "recreated, old, 12, false, 5, deleted and recreated"
  })
  void startsWhereTheTableStoppedOrNamesTheGap(
      String name, String topicId, long stored, boolean fromStart, long start, String gap) {
    Ledger ledger =
        new Ledger(
            Ledger.FORMAT,
            Map.of(
                "t",
                new TopicPosition(
                    topicId,
                    Map.of(0, stored),
                    Map.of(0, new TopicPosition.Mark(14, 0, 0)),
                    false,
                    true,
                    List.of())),
            null,
            Map.of(),
            "",
            Map.of(),
            false);
    List<String> gaps = new ArrayList<>();

    assertThat(StartOffsets.of(TOPIC, ledger, fromStart, (partition, mark) -> true, gaps::add))
        .isEqualTo(Map.of(0, start, 1, 0L));
    assertThat(gaps).hasSize(gap.isEmpty() ? 0 : 1).allMatch(text -> text.contains(gap));
  }

  @Test
  void aNewTableStartsAtWhatTheTopicHolds() {
    assertThat(
            StartOffsets.of(
                TOPIC,
                Ledger.NONE,
                false,
                (partition, mark) -> true,
                gap -> {
                  throw new AssertionError(gap);
                }))
        .isEqualTo(TOPIC.starts());
  }
}

package dev.tidemark.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.feed.Routing;
import dev.tidemark.table.TableSpec;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class TopicFeedTest {
  @Test
  void aPatternFindsNoTopicOfDebeziumOrConnectUnlessThatIsNamed() {
    Routing routing =
        new Routing(
            Map.of("named.transaction", TableSpec.named("silver.named")),
            List.of(Pattern.compile(".*")),
            List.of(Pattern.compile(".*audit")),
            List.of());
    Set<String> existing =
        Set.of(
            "shop",
            "shop.transaction",
            "shop.public.debezium_signal",
            "shop.schema-history",
            "connect-offsets",
            "__debezium-heartbeat.shop",
            "shop.public.audit",
            "shop.public.transaction",
            "named.transaction");

    assertThat(TopicFeed.discover(routing, existing))
        .containsExactly("named.transaction", "shop.public.transaction");
  }
}

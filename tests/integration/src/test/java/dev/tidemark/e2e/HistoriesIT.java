package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.e2e.TestKafka.Message;
import dev.tidemark.fixtures.Result;
import dev.tidemark.query.RowDigest;
import dev.tidemark.table.TableSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.flink.util.FileUtils;

/** Generated histories through the real job, against a map that applies them in order. */
class HistoriesIT {
  @Property(seed = "31", tries = 3, shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
  void anyOrderRepeatAndLostStateEndsRightAndNeverGoesBack(@ForAll long seed) throws IOException {
    Random random = new Random(seed);
    Map<String, Long> database = new TreeMap<>();
    List<Message> events = new ArrayList<>();
    for (long lsn = 1; lsn <= 150; lsn++) {
      String key = "k" + random.nextInt(20);
      boolean deletes = random.nextInt(3) == 0;
      database.put(key, lsn);
      database.remove(key, deletes ? lsn : 0L);
      events.addAll(
          Collections.nCopies(
              1 + random.nextInt(2),
              deletes ? Events.delete(key, lsn) : Events.upsert(key, lsn, lsn)));
    }
    Collections.shuffle(events, random);
    Tool tool = new Tool(Files.createTempDirectory(Path.of("target"), "history"));
    String topic = TestKafka.newTopic();
    for (int part = 0; part < 4; part++) {
      TestKafka.send(
          topic, events.subList(events.size() * part / 4, events.size() * (part + 1) / 4));
      tool.once(
              topic,
              "--parallelism",
              String.valueOf(1 + random.nextInt(3)),
              "--commit-interval",
              "50ms",
              "--deletes",
              random.nextInt(3) == 0 ? "equality" : "position",
              "--no-maintenance=" + random.nextBoolean())
          .exits(0);
      FileUtils.deleteDirectory(tool.home().resolve("checkpoints").toFile());
    }
    assertThat(Events.quantities(tool.rows())).isEqualTo(database);
    assertThat(tool.<Integer>withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll))
        .isGreaterThanOrEqualTo(3);

    RowDigest before = tool.withTable(TableSpec.DEFAULT_NAME, RowDigest::of);
    TestKafka.send(topic, events.subList(random.nextInt(events.size()), events.size()));
    Result part = tool.once(topic, "--no-maintenance").exits(0);
    assertThat(part.count("skipped")).isEqualTo(part.count("events")).isPositive();
    assertThat(tool.<RowDigest>withTable(TableSpec.DEFAULT_NAME, RowDigest::of)).isEqualTo(before);
  }
}

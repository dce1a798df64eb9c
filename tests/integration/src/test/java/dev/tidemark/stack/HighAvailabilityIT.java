package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.commit.Ledger;
import dev.tidemark.e2e.Feed;
import dev.tidemark.e2e.Snapshots;
import dev.tidemark.e2e.TestKafka;
import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.table.TableSpec;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A session cluster with ZooKeeper and two JobManagers, as real processes. */
@Tag("slow")
class HighAvailabilityIT {
  private final String topic = TestKafka.newTopic();

  @Test
  void theJobOutlivesItsLeaderAndThenATaskManager() throws Exception {
    Tool tool = new Tool(Workspace.newDirectory("home"));
    try (ZooKeeper zookeeper = ZooKeeper.start();
        FlinkCluster cluster = FlinkCluster.session(zookeeper.flinkSettings()).awaitReady();
        Feed feed = new Feed(TestKafka.SETTINGS, topic, 1)) {
      Runnable killLeader = cluster.addStandby();
      feed.burst();
      cluster
          .flink(
              "run",
              "--detached",
              "-p",
              2,
              Distribution.built().jobJar(),
              "run",
              "--home",
              tool.home(),
              "--bootstrap-servers",
              TestKafka.servers(),
              "--topic",
              topic,
              "--commit-interval",
              "500ms")
          .run()
          .exits(0);
      String job = cluster.rest().job();

      changeUntilCommitted(tool, feed);
      killLeader.run();
      changeUntilCommitted(tool, feed);
      cluster.killAndReplaceTaskManager();
      changeUntilCommitted(tool, feed);

      long sent = feed.finish();
      Workspace.await("all is committed").until(() -> committed(tool) == sent);
      feed.check(tool.rows());
      assertThat(tool.withTable(TableSpec.DEFAULT_NAME, Snapshots::checkAll)).isGreaterThan(6);
      assertThat(cluster.rest().liveJobs()).containsExactly(job);
    }
  }

  /** Several commits, since one may have been under way before. */
  private static void changeUntilCommitted(Tool tool, Feed feed) {
    Set<Long> seen = new HashSet<>();
    Workspace.await("the job commits")
        .pollInterval(Duration.ofMillis(100))
        .until(
            () -> {
              feed.burst();
              seen.add(committed(tool));
              return seen.size() > 3;
            });
  }

  private static long committed(Tool tool) {
    return tool.withTable(TableSpec.DEFAULT_NAME, Ledger::of).topics().values().stream()
        .flatMap(read -> read.offsets().values().stream())
        .mapToLong(Long::longValue)
        .sum();
  }
}

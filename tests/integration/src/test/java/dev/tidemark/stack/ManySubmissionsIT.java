package dev.tidemark.stack;

import dev.tidemark.e2e.Tool;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.table.TableSpec;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A session cluster with Flink's usual 256 MiB of metaspace, which holds the classes of three jobs.
 * The system property {@code tidemark.submissions} makes a longer run.
 */
@Tag("slow")
class ManySubmissionsIT {
  private static final int SUBMISSIONS = Integer.getInteger("tidemark.submissions", 5);

  /**
   * The JDK keeps the types of the last records that were compared, which may be after a job's last
   * catalog has closed.
   */
  private static final int HELD_BY_THE_JDK = 2;

  @Test
  void eachSubmissionsClassesAreUnloaded() throws Exception {
    LocalServices services = LocalServices.shared();
    Invoices topic =
        new Invoices(Map.of("bootstrap.servers", services.bootstrapServers()), "submissions");
    Tool tool = new Tool(Workspace.newDirectory("home"));
    Path onS3 = services.jobSettings(Map.of("topic", "submissions", "table", "silver.submissions"));
    Path onJdbc =
        services.jobSettings(
            Map.of("topic", "submissions", "catalog", Map.of(), "table", TableSpec.DEFAULT_NAME));
    FlinkCluster cluster = services.flink();
    Map<Long, Long> before = new HashMap<>();
    for (long process : cluster.processIds()) {
      before.put(process, jobLoaders(process));
    }
    for (int i = 1; i <= SUBMISSIONS; i++) {
      boolean s3 = i % 2 == 0;
      int rows = i;
      topic.upsert("" + i, "Kenya");
      cluster
          .flink(
              "run",
              "--detached",
              Distribution.built().jobJar(),
              "run",
              "--config",
              s3 ? onS3 : onJdbc,
              "--home",
              tool.home(),
              "--commit-interval",
              "200ms")
          .run()
          .exits(0);
      Workspace.await("the row arrives")
          .until(
              () -> (s3 ? services.lake().rows("silver.submissions") : tool.rows()).size() == rows);
      cluster.rest().cancelAll();
    }
    before.forEach(
        (process, earlier) ->
            Workspace.await("the jobs' classes are gone")
                .atMost(Tool.PATIENCE)
                .until(() -> jobLoaders(process), left -> left <= earlier + HELD_BY_THE_JDK));
  }

  private static long jobLoaders(long process) throws Exception {
    Path jcmd = Path.of(Program.JAVA).resolveSibling("jcmd");
    new Program("jcmd", jcmd, process, "GC.run").run().exits(0);
    return new Program("jcmd", jcmd, process, "VM.classloader_stats")
        .run()
        .exits(0)
        .out()
        .lines()
        .filter(line -> line.endsWith("ChildFirstClassLoader"))
        .count();
  }
}

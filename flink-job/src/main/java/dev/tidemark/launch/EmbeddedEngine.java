package dev.tidemark.launch;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Hash;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.job.JobPlan;
import dev.tidemark.job.Totals;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.client.JobExecutionException;
import org.apache.flink.runtime.executiongraph.ErrorInfo;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A Flink cluster in this process, on loopback. It starts in the background and serves many jobs.
 */
public final class EmbeddedEngine implements Engine {
  private static final Logger LOG = LoggerFactory.getLogger(EmbeddedEngine.class);
  private static final String LOOPBACK = "127.0.0.1";
  private static final Duration STOP_PATIENCE = Duration.ofMinutes(2);
  private static final Duration LOOK_EVERY = Duration.ofMillis(500);

  private final Map<String, String> settings = new HashMap<>();
  private final Console console;
  private final CompletableFuture<MiniCluster> cluster;
  private final boolean showsWebPage;

  public EmbeddedEngine(RunOptions options, Console console) {
    this.console = console;
    this.showsWebPage = options.webPort() != null;
    for (String address :
        List.of(
            "rest.address",
            "rest.bind-address",
            "jobmanager.bind-host",
            "jobmanager.rpc.address",
            "taskmanager.bind-host",
            "taskmanager.host")) {
      settings.put(address, LOOPBACK);
    }
    settings.put(
        "rest.bind-port", String.valueOf(Objects.requireNonNullElse(options.webPort(), 0)));
    settings.put("rest.server.numThreads", "1");
    settings.put("web.submit.enable", "false");
    settings.put("web.cancel.enable", "false");
    // A long pause of this very process must not look like a lost TaskManager.
    settings.put("heartbeat.timeout", "3600000");
    settings.put("pekko.ask.timeout", "2 min");
    settings.put("slot.request.max-interval", "1 ms");
    settings.put("slotmanager.requirement-check.delay", "0 ms");
    settings.put(
        CoreOptions.DEFAULT_PARALLELISM.key(),
        String.valueOf(Math.min(4, Runtime.getRuntime().availableProcessors())));
    settings.putAll(options.flink());
    int slots =
        Objects.requireNonNullElse(
            options.parallelism(),
            Integer.parseInt(settings.get(CoreOptions.DEFAULT_PARALLELISM.key())));
    settings.putIfAbsent("taskmanager.memory.network.min", (64 + slots * slots / 2) + "m");
    settings.putIfAbsent(
        "taskmanager.memory.network.max", settings.get("taskmanager.memory.network.min"));
    cluster =
        CompletableFuture.supplyAsync(
            () -> start(slots), work -> new Thread(work, "tidemark-flink-start").start());
  }

  private MiniCluster start(int slots) {
    MiniCluster started =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(Configuration.fromMap(settings))
                .setCommonBindAddress(LOOPBACK)
                .setNumTaskManagers(1)
                .setNumSlotsPerTaskManager(slots)
                .build());
    try {
      started.start();
    } catch (Exception e) {
      throw TidemarkException.failed(
          "Cannot start Flink: " + Outcome.cause(e) + " Check --web-port and the flink settings.",
          e);
    }
    return started;
  }

  /** For tests that act on a running job. */
  public MiniCluster cluster() {
    try {
      return cluster.join();
    } catch (CompletionException e) {
      throw Outcome.explain(e);
    }
  }

  @Override
  public Map<String, String> settings() {
    return settings;
  }

  @Override
  public Outcome run(
      JobPlan plan, Configuration jobSettings, Consumer<StreamExecutionEnvironment> pipeline) {
    Path checkpoints =
        plan.lake()
            .home()
            .resolve("checkpoints")
            .resolve(Long.toHexString(Hash.of(Engine.jobName(plan))));
    Map<String, Counts> totals = new ConcurrentSkipListMap<>();
    CompletableFuture<Void> stop = Interrupts.watch();
    Totals.listen(
        plan.runId(), (table, total) -> tell(plan, table, total, totals.put(table, total)));
    try {
      // What a killed run left behind is of no use: the table says where to go on.
      FileUtils.deleteDirectory(checkpoints.toFile());
      StreamExecutionEnvironment env =
          new StreamExecutionEnvironment(configuration(jobSettings, checkpoints));
      pipeline.accept(env);
      JobGraph graph = env.getStreamGraph().getJobGraph();
      MiniCluster flink = cluster();
      JobID id = flink.submitJob(graph).get().getJobID();
      if (showsWebPage) {
        console.say("Flink's web page: " + flink.getRestAddress().get());
      }
      CompletableFuture<JobResult> result = flink.requestJobResult(id);
      watch(flink, id, CompletableFuture.anyOf(result, stop));
      if (!result.isDone()) {
        stop(flink, id, plan, checkpoints);
      }
      JobResult ended = result.get();
      if (!stop.isDone()) {
        ended.toJobExecutionResult(getClass().getClassLoader());
      }
      FileUtils.deleteDirectoryQuietly(checkpoints.toFile());
      return new Outcome(
          stop.isDone() ? Outcome.Ending.STOPPED : Outcome.Ending.FINISHED, id.toString(), totals);
    } catch (JobExecutionException
        | ExecutionException
        | IOException
        | ClassNotFoundException
        | InterruptedException e) {
      throw Outcome.explain(e);
    } finally {
      Interrupts.unwatch(stop);
      Totals.forget(plan.runId());
    }
  }

  private Configuration configuration(Configuration jobSettings, Path checkpoints) {
    Map<String, String> all = new HashMap<>(settings);
    all.putAll(jobSettings.toMap());
    all.putIfAbsent("state.checkpoints.dir", "file://" + checkpoints);
    all.putIfAbsent("execution.checkpointing.tolerable-failed-checkpoints", "3");
    all.putIfAbsent(
        "restart-strategy.type", all.getOrDefault("restart-strategy", "exponential-delay"));
    all.putIfAbsent("restart-strategy.exponential-delay.max-backoff", "30 s");
    all.putIfAbsent("restart-strategy.exponential-delay.reset-backoff-threshold", "1 min");
    return Configuration.fromMap(all);
  }

  private void tell(JobPlan plan, String table, Counts total, @Nullable Counts before) {
    boolean news =
        total.get(Counts.Kind.EVENTS) > (before == null ? 0 : before.get(Counts.Kind.EVENTS));
    if (news && plan.mode() == JobPlan.Mode.STREAM) {
      console.say(table + ": " + total);
    } else if (news && before != null) {
      console.progress(() -> table + ": " + total);
    }
  }

  /** Waits for {@code until}, and meanwhile tells of each restart. */
  private void watch(MiniCluster flink, JobID id, CompletableFuture<?> until)
      throws InterruptedException, ExecutionException {
    long told = 0;
    while (true) {
      try {
        until.get(LOOK_EVERY.toMillis(), TimeUnit.MILLISECONDS);
        return;
      } catch (java.util.concurrent.TimeoutException e) {
        ErrorInfo failure = flink.getArchivedExecutionGraph(id).get().getFailureInfo();
        if (failure != null
            && failure.getTimestamp() > told
            && !until.isDone()
            && !failure.getExceptionAsString().contains(TidemarkException.class.getName())) {
          told = failure.getTimestamp();
          console.say(
              "warning: "
                  + Outcome.cause(failure.getException())
                  + " Trying again from the last commit.");
        }
      }
    }
  }

  /** Commits what has been read if the job is able to, and cancels it if not. */
  private void stop(MiniCluster flink, JobID id, JobPlan plan, Path checkpoints)
      throws InterruptedException {
    console.say("Stopping; press Ctrl-C again to stop at once, which is safe too.");
    try {
      if (plan.mode() != JobPlan.Mode.FILE) {
        flink
            .stopWithSavepoint(id, "file://" + checkpoints, false, SavepointFormatType.CANONICAL)
            .get(STOP_PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        return;
      }
    } catch (ExecutionException | java.util.concurrent.TimeoutException e) {
      LOG.info("The job could not commit before stopping", e);
    }
    flink.cancelJob(id).exceptionally(ended -> null).join();
  }

  @Override
  public void close() {
    cluster.thenCompose(MiniCluster::closeAsync).exceptionally(failure -> null).join();
  }
}

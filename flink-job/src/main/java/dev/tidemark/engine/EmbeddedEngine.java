package dev.tidemark.engine;

import dev.tidemark.common.Hash;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.plan.Failures;
import dev.tidemark.plan.JobNews;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.print.Console;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.runtime.client.JobExecutionException;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;

/**
 * Runs jobs, one after another, on a Flink cluster in this process and on loopback. The cluster
 * starts in the background.
 */
public final class EmbeddedEngine implements Engine {
  private static final String LOOPBACK = "127.0.0.1";

  private final Console console;
  private final boolean showsWebPage;
  private final Map<String, String> settings = new HashMap<>();
  private final CompletableFuture<MiniCluster> cluster;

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
    // Iceberg's threads outlive a job and keep its class loader, which the S3 client then asks.
    settings.put("classloader.check-leaked-classloader", "false");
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
          "Cannot start Flink: " + Failures.cause(e) + " Check --web-port and the flink settings.",
          e);
    }
    return started;
  }

  /** Waits until it has started. Tests act on a running job through it. */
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
    JobListener listener = new JobListener(plan, console);
    CompletableFuture<Void> stop = Interrupts.watch();
    JobNews.listen(plan.runId(), listener);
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
      EmbeddedJob job = new EmbeddedJob(flink, id, console);
      job.watch(CompletableFuture.anyOf(result, stop));
      if (!result.isDone()) {
        job.stop(plan, checkpoints);
      }
      JobResult ended = result.get();
      Outcome outcome =
          listener.outcome(
              id.toString(),
              stop.isDone() ? null : ended.toJobExecutionResult(getClass().getClassLoader()));
      FileUtils.deleteDirectoryQuietly(checkpoints.toFile());
      return outcome;
    } catch (JobExecutionException
        | ExecutionException
        | IOException
        | ClassNotFoundException
        | InterruptedException e) {
      throw Outcome.explain(e);
    } finally {
      Interrupts.unwatch(stop);
      JobNews.forget(plan.runId());
      console.endLoads();
    }
  }

  private Configuration configuration(Configuration jobSettings, Path checkpoints) {
    Map<String, String> all = new HashMap<>(settings());
    all.putAll(jobSettings.toMap());
    all.putIfAbsent("state.checkpoints.dir", "file://" + checkpoints);
    all.putIfAbsent("execution.checkpointing.tolerable-failed-checkpoints", "3");
    all.putIfAbsent(
        "restart-strategy.type", all.getOrDefault("restart-strategy", "exponential-delay"));
    all.putIfAbsent("restart-strategy.exponential-delay.max-backoff", "30 s");
    all.putIfAbsent("restart-strategy.exponential-delay.reset-backoff-threshold", "1 min");
    return Configuration.fromMap(all);
  }

  @Override
  public void close() {
    cluster.thenCompose(MiniCluster::closeAsync).exceptionally(failure -> null).join();
  }
}

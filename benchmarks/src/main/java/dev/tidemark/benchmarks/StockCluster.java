package dev.tidemark.benchmarks;

import dev.tidemark.common.Json;
import dev.tidemark.common.Pause;
import dev.tidemark.launcher.EmbeddedKafka;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.runtime.util.EnvironmentInformation;

/**
 * A session cluster from a Flink installation's lib/, with one TaskManager. It has the JVM's own
 * collector and compiler settings, as Flink's scripts leave them.
 */
final class StockCluster implements AutoCloseable {
  private static final String SETTINGS =
      """
      jobmanager.rpc.address: 127.0.0.1
      jobmanager.bind-host: 127.0.0.1
      rest.address: 127.0.0.1
      rest.bind-address: 127.0.0.1
      taskmanager.bind-host: 127.0.0.1
      taskmanager.host: 127.0.0.1
      taskmanager.numberOfTaskSlots: 2
      taskmanager.cpu.cores: 2
      taskmanager.memory.framework.heap.size: 128m
      taskmanager.memory.framework.off-heap.size: 128m
      taskmanager.memory.task.heap.size: 3968m
      taskmanager.memory.task.off-heap.size: 0m
      taskmanager.memory.network.min: 128m
      taskmanager.memory.network.max: 128m
      taskmanager.memory.managed.size: 64m
      taskmanager.memory.jvm-metaspace.size: 256m
      taskmanager.memory.jvm-overhead.min: 192m
      taskmanager.memory.jvm-overhead.max: 192m
      """;

  private final Path flink;
  private final Path conf;
  private final int restPort = EmbeddedKafka.freePort();
  private final List<Process> servers = new ArrayList<>();

  StockCluster(Path flink, Path conf) throws IOException {
    this.flink = flink;
    this.conf = Files.createDirectories(conf);
    String name =
        EnvironmentInformation.getVersion().startsWith("1.") ? "flink-conf.yaml" : "config.yaml";
    Files.writeString(
        conf.resolve(name),
        SETTINGS
            + "rest.port: "
            + restPort
            + "\njobmanager.rpc.port: "
            + EmbeddedKafka.freePort()
            + "\n");
  }

  /** Starts the cluster, and then times {@code flink run} with the launcher's arguments. */
  Cost measure(List<String> arguments) throws IOException, InterruptedException {
    start("1g", "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint");
    Process taskManager = start("4g", "org.apache.flink.runtime.taskexecutor.TaskManagerRunner");
    awaitSlots();
    String line = EnvironmentInformation.getVersion().replaceFirst("\\.\\d+$", "");
    Path jar = Benchmarks.ROOT.resolve("flink-job/target/tidemark-flink-" + line + ".jar");
    ProcessBuilder client =
        java("1g", "org.apache.flink.client.cli.CliFrontend", "run", jar.toString());
    client.command().addAll(arguments);
    double before = cpuSeconds();
    Cost cost = Cost.of(client);
    return new Cost(
        cost.seconds(),
        cost.cpuSeconds() + cpuSeconds() - before,
        Cost.figure(taskManager.pid(), "VmHWM") / 1024.0);
  }

  private double cpuSeconds() {
    return servers.stream()
        .mapToDouble(
            server -> server.info().totalCpuDuration().orElse(Duration.ZERO).toMillis() / 1e3)
        .sum();
  }

  private Process start(String heap, String main) throws IOException {
    Process server =
        java(heap, main, "--configDir", conf.toString())
            .redirectErrorStream(true)
            .redirectOutput(conf.resolve(heap + ".log").toFile())
            .start();
    servers.add(server);
    return server;
  }

  private void awaitSlots() throws IOException {
    while (servers.stream().allMatch(Process::isAlive)) {
      Pause.of(Duration.ofMillis(200));
      try {
        if (Json.MAPPER
                .readTree(URI.create("http://127.0.0.1:" + restPort + "/overview").toURL())
                .path("slots-total")
                .asInt()
            > 0) {
          return;
        }
      } catch (IOException e) {
        Pause.of(Duration.ofMillis(200));
      }
    }
    throw new IOException("The cluster did not start. Check --flink, and the logs in " + conf);
  }

  private ProcessBuilder java(String heap, String main, String... arguments) {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms" + heap,
                "-Xmx" + heap));
    Stream.of(
            "java.lang",
            "java.net",
            "java.io",
            "java.nio",
            "sun.nio.ch",
            "java.time",
            "java.util",
            "java.util.concurrent")
        .forEach(name -> command.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
    command.addAll(List.of("-cp", flink.resolve("lib") + "/*", main));
    command.addAll(List.of(arguments));
    ProcessBuilder process = new ProcessBuilder(command);
    process.environment().put("FLINK_CONF_DIR", conf.toString());
    return process;
  }

  @Override
  public void close() {
    servers.forEach(server -> server.destroyForcibly().onExit().join());
  }
}

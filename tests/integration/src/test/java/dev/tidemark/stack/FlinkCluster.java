package dev.tidemark.stack;

import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A stock Flink as separate processes, configured as in docker-compose.yml. The installed package
 * has Flink's lib/ and plugins/ but not its scripts, so this does what those scripts do.
 */
final class FlinkCluster implements AutoCloseable {
  /** The value of env.java.opts.all in the configuration that Flink ships. */
  private static final List<String> STOCK_JAVA_OPTIONS =
      Stream.concat(
              Stream.of(
                      "java.base/sun.net.util",
                      "java.rmi/sun.rmi.registry",
                      "java.security.jgss/sun.security.krb5")
                  .map(name -> "--add-exports=" + name + "=ALL-UNNAMED"),
              Stream.of(
                      "java.lang",
                      "java.net",
                      "java.io",
                      "java.nio",
                      "sun.nio.ch",
                      "java.lang.reflect",
                      "java.text",
                      "java.time",
                      "java.util",
                      "java.util.concurrent",
                      "java.util.concurrent.atomic",
                      "java.util.concurrent.locks")
                  .map(name -> "--add-opens=java.base/" + name + "=ALL-UNNAMED"))
          .toList();

  private static final String LOCAL_SETTINGS =
      """
      jobmanager.bind-host: 127.0.0.1
      rest.bind-address: 127.0.0.1
      taskmanager.bind-host: 127.0.0.1
      taskmanager.host: 127.0.0.1
      taskmanager.cpu.cores: 2
      taskmanager.memory.framework.heap.size: 128m
      taskmanager.memory.framework.off-heap.size: 128m
      taskmanager.memory.task.heap.size: 512m
      taskmanager.memory.task.off-heap.size: 0m
      taskmanager.memory.network.min: 64m
      taskmanager.memory.network.max: 64m
      taskmanager.memory.managed.size: 64m
      taskmanager.memory.jvm-metaspace.size: 256m
      taskmanager.memory.jvm-overhead.min: 192m
      taskmanager.memory.jvm-overhead.max: 192m
      """;

  private static final String SESSION =
      "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint";
  private static final AtomicInteger LOGS = new AtomicInteger();

  private final Path installed = Workspace.tool("flink-" + Workspace.FLINK_LINE).resolve("pyflink");
  private final Path home = Workspace.newDirectory("flink");
  private final Path conf = home.resolve("conf");
  private final Path settings =
      conf.resolve(Workspace.FLINK_LINE.startsWith("1.") ? "flink-conf.yaml" : "config.yaml");
  private int restPort = Ports.free();
  private final int jobManagerMetricsPort = Ports.free();
  private final int taskManagerMetricsPort = Ports.free();
  private Program jobManagerCommand;
  private Program.Running jobManager;
  private Program.Running taskManager;
  private final List<Program.Running> moreTaskManagers = new ArrayList<>();
  private Program.@Nullable Running standby;

  private FlinkCluster() throws IOException {
    Files.createSymbolicLink(home.resolve("lib"), installed.resolve("lib"));
    Files.createSymbolicLink(home.resolve("plugins"), installed.resolve("plugins"));
    Files.createDirectory(conf);
    String shipped =
        ComposeFile.environment("jobmanager")
            .get("FLINK_PROPERTIES")
            .replace(": jobmanager", ": 127.0.0.1")
            .replace("file:///flink-state", "file://" + home);
    String ports = "rest.port: %d%njobmanager.rpc.port: %d%n".formatted(restPort, Ports.free());
    Files.writeString(settings, shipped + LOCAL_SETTINGS + ports);
  }

  static FlinkCluster session() throws IOException {
    return session("");
  }

  static FlinkCluster session(String moreSettings) throws IOException {
    FlinkCluster cluster = new FlinkCluster();
    Files.writeString(cluster.settings, moreSettings, StandardOpenOption.APPEND);
    cluster.start(SESSION, List.of());
    return cluster;
  }

  /** A session in which no two tasks of one operator can share a TaskManager. */
  static FlinkCluster ofSingleSlots(int taskManagers) throws IOException {
    FlinkCluster cluster = new FlinkCluster();
    Files.writeString(
        cluster.settings,
        Files.readString(cluster.settings).replaceFirst("(numberOfTaskSlots:) \\d+", "$1 1"));
    cluster.start(SESSION, List.of());
    while (cluster.moreTaskManagers.size() < taskManagers - 1) {
      cluster.moreTaskManagers.add(cluster.newTaskManager(Ports.free()));
    }
    cluster.jobManager.awaitReady(() -> cluster.rest().taskManagers().size() == taskManagers);
    return cluster;
  }

  /** As {@code standalone-job.sh}, with the jar in usrlib/. */
  static FlinkCluster application(Path jobJar, String moreSettings, Object... args)
      throws IOException {
    FlinkCluster cluster = new FlinkCluster();
    Files.writeString(cluster.settings, moreSettings, StandardOpenOption.APPEND);
    Path usrlib = Files.createDirectory(cluster.home.resolve("usrlib"));
    Files.copy(jobJar, usrlib.resolve(jobJar.getFileName()));
    cluster.start(
        "org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint",
        List.of("--job-classname", "dev.tidemark.cli.ClusterMain", List.of(args)));
    return cluster;
  }

  FlinkRest rest() {
    return new FlinkRest(Http.loopback(restPort));
  }

  FlinkCluster awaitReady() {
    jobManager.awaitReady(() -> !rest().taskManagers().isEmpty());
    return this;
  }

  /** Replaces the addresses that the compose stack's Prometheus scrapes by this cluster's. */
  String localize(String prometheusSettings) {
    return prometheusSettings
        .replace("jobmanager:9249", "127.0.0.1:" + jobManagerMetricsPort)
        .replace("taskmanager:9249", "127.0.0.1:" + taskManagerMetricsPort);
  }

  /** As {@code bin/flink}. */
  Program flink(Object... args) throws IOException {
    return jvm("flink", "512m").args("org.apache.flink.client.cli.CliFrontend").args(args);
  }

  /** A bash script that finds this cluster's {@code flink} on its PATH. */
  Program script(String shippedFile, Object... args) throws IOException {
    String words =
        flink().words().stream()
            .map(word -> "'" + word.replace("'", "'\\''") + "'")
            .collect(Collectors.joining(" "));
    Path flink = Workspace.write("flink", "#!/bin/sh\nexec " + words + " \"$@\"\n");
    Files.setPosixFilePermissions(flink, PosixFilePermissions.fromString("rwx------"));
    return new Program("flink-script", "bash", Workspace.ROOT.resolve(shippedFile))
        .args(args)
        .env(environment())
        .env("PATH", flink.getParent() + ":" + System.getenv("PATH"))
        .in(home);
  }

  void killAndReplaceJobManager() throws IOException {
    jobManager.close();
    jobManager = jobManagerCommand.start();
  }

  /** Starts a second JobManager for a highly available session. Returns what kills the first. */
  Runnable addStandby() throws IOException {
    int port = Ports.free();
    Program.Running second =
        server("flink-standby", "640m", SESSION, Ports.free())
            .args("-D", "rest.port=" + port)
            .start();
    standby = second;
    second.awaitReady(() -> !new FlinkRest(Http.loopback(port)).taskManagers().isEmpty());
    return () -> {
      jobManager.close();
      restPort = port;
    };
  }

  /** The JobManager and the TaskManager. */
  List<Long> processIds() {
    return List.of(jobManager.process().pid(), taskManager.process().pid());
  }

  List<Long> taskManagerIds() {
    return Stream.concat(Stream.of(taskManager), moreTaskManagers.stream())
        .map(running -> running.process().pid())
        .toList();
  }

  void killAndReplaceTaskManager() throws IOException {
    taskManager.close();
    taskManager = newTaskManager(taskManagerMetricsPort);
  }

  /** All that any Flink process of these tests has logged or printed. */
  static String logs() throws IOException {
    StringBuilder text = new StringBuilder();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(Workspace.LOGS, "*flink*")) {
      for (Path file : files) {
        text.append(Program.text(file));
      }
    }
    return text.toString();
  }

  @Override
  public void close() {
    moreTaskManagers.forEach(Program.Running::close);
    Stream.of(taskManager, jobManager, standby)
        .filter(Objects::nonNull)
        .forEach(Program.Running::close);
  }

  private void start(String mainClass, List<?> args) throws IOException {
    jobManagerCommand =
        server("flink-jobmanager", "640m", mainClass, jobManagerMetricsPort).args(args);
    jobManager = jobManagerCommand.start();
    taskManager = newTaskManager(taskManagerMetricsPort);
  }

  private Program.Running newTaskManager(int metricsPort) throws IOException {
    String mainClass = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner";
    return server("flink-taskmanager", "640m", mainClass, metricsPort).start();
  }

  private Program server(String name, String heap, String mainClass, int metricsPort)
      throws IOException {

    return jvm(name, heap)
        .args("-XX:MaxMetaspaceSize=256m", "-XX:MaxDirectMemorySize=192m")
        // A job jar that does not fit this Flink has to fail here as it would for a user.
        .args("-XX:+BytecodeVerificationRemote")
        // Otherwise the JDK's caches hold ended jobs' classes until their room is needed.
        .args("-XX:SoftRefLRUPolicyMSPerMB=0")
        .args(mainClass, "--configDir", conf)
        .args("-D", "metrics.reporter.prometheus.port=" + metricsPort);
  }

  private Program jvm(String name, String heap) throws IOException {
    Path log = Workspace.LOGS.resolve(name + "-" + LOGS.incrementAndGet() + ".log");
    return Program.java(name, heap, classPath())
        .args(STOCK_JAVA_OPTIONS, "-Dlog.file=" + log)
        .args("-Dlog4j.configurationFile=" + getClass().getResource("/flink-log4j2.properties"))
        .env(environment())
        .in(home);
  }

  private Map<String, String> environment() {
    Map<String, String> variables = ComposeFile.environment("jobmanager");
    variables.put("FLINK_CONF_DIR", conf.toString());
    variables.put("FLINK_LIB_DIR", home.resolve("lib").toString());
    variables.put("FLINK_PLUGINS_DIR", home.resolve("plugins").toString());
    return variables;
  }

  /** In the order of Flink's scripts: by name, with flink-dist last. */
  private String classPath() throws IOException {
    try (Stream<Path> jars = Files.list(installed.resolve("lib"))) {
      return jars.sorted(
              Comparator.comparing(
                      (Path jar) -> jar.getFileName().toString().startsWith("flink-dist"))
                  .thenComparing(Comparator.naturalOrder()))
          .map(Path::toString)
          .collect(Collectors.joining(":"));
    }
  }
}

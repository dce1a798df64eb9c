package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.dockerjava.api.DockerClient;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.ComposeContainer;
import org.testcontainers.containers.Container.ExecResult;
import org.testcontainers.containers.ContainerState;

/** The pipeline in the containers of docker-compose.yml, under Testcontainers. */
final class ComposeDeployment implements Deployment {
  private static final String JOB_JAR = "/opt/tidemark/tidemark-flink-1.18.jar";
  private static final String SETTINGS = "/etc/tidemark/job.yaml";

  private final Map<String, Integer> ports = new HashMap<>();
  private final ComposeContainer compose;
  private final StackCatalog lake;

  ComposeDeployment() {
    compose =
        new ComposeContainer(ComposeFile.PATH.toFile())
            .withLocalCompose(true)
            .withBuild(true)
            .withRemoveVolumes(true)
            .withStartupTimeout(Duration.ofMinutes(30));
    for (String service : List.of("POSTGRES", "KAFKA", "CONNECT", "S3", "CATALOG", "FLINK")) {
      ports.put(service, Ports.free());
      compose.withEnv(service + "_PORT", ports.get(service).toString());
    }
    Workspace.closeAtExit(compose::stop);
    compose.start();
    lake = new StackCatalog(ports.get("CATALOG"), ports.get("S3"));
  }

  /** TIDEMARK_STACK says docker or local. Without it, an engine that answers is used. */
  static boolean isChosen() {
    String choice = System.getenv().getOrDefault("TIDEMARK_STACK", "");
    if (!choice.isEmpty()) {
      assertThat(choice).as("TIDEMARK_STACK").isIn("docker", "local");
      return choice.equals("docker");
    }
    boolean configured =
        System.getenv("DOCKER_HOST") != null
            || Files.exists(Path.of("/var/run/docker.sock"))
            || Files.exists(Path.of(System.getProperty("user.home"), ".docker/run/docker.sock"));
    // The image holds the default build only.
    return configured
        && Workspace.FLINK_LINE.equals("1.18")
        && DockerClientFactory.instance().isDockerAvailable();
  }

  @Override
  public Source source() {
    return new Postgres(ports.get("POSTGRES"));
  }

  @Override
  public String sourceUrl() {
    return "jdbc:postgresql://postgres:5432/shop";
  }

  @Override
  public String table() {
    return "silver.online_retail";
  }

  @Override
  public StackCatalog lake() {
    return lake;
  }

  @Override
  public FlinkRest flink() {
    return new FlinkRest(Http.loopback(ports.get("FLINK")));
  }

  @Override
  public String connectUrl() {
    return Http.loopback(ports.get("CONNECT"));
  }

  @Override
  public void up() throws Exception {
    new Program("register", "bash", "debezium-config/register.sh", "debezium-config/postgres.json")
        .args(connectUrl())
        .run()
        .exits(0);
    exec("bash", "/etc/tidemark/submit-job.sh", JOB_JAR, SETTINGS).exits(0);
  }

  @Override
  public Result submit(String... flinkOptions) throws Exception {
    return exec(
        "flink", "run", "--detached", List.of(flinkOptions), JOB_JAR, "run", "--config", SETTINGS);
  }

  @Override
  public Result tidemark(String command, String... options) throws Exception {
    return exec("tidemark", command, "--config", SETTINGS, List.of(options));
  }

  @Override
  public void killTaskManager() {
    ContainerState container = container("taskmanager");
    DockerClient docker = container.getDockerClient();
    docker.killContainerCmd(container.getContainerId()).withSignal("KILL").exec();
    docker.restartContainerCmd(container.getContainerId()).exec();
  }

  @Override
  public String flinkLogs() {
    return container("jobmanager").getLogs() + container("taskmanager").getLogs();
  }

  @Override
  public void close() throws IOException {
    lake.close();
    compose.stop();
  }

  private Result exec(Object... words) throws Exception {
    String[] command = new Program("exec", words).words().toArray(String[]::new);
    ExecResult result = container("tidemark").execInContainer(command);
    return new Result(result.getExitCode(), result.getStdout(), result.getStderr());
  }

  private ContainerState container(String service) {
    return compose.getContainerByServiceName(service + "-1").orElseThrow();
  }
}

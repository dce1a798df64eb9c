package dev.tidemark.stack;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/** The pipeline on local processes. */
record LocalDeployment(LocalServices services, Source source, String table, Path settings)
    implements Deployment {

  static LocalDeployment start(Callable<Source> database, String table) throws Exception {
    LocalServices services = LocalServices.shared();
    Source source = database.call();
    Path settings = services.jobSettings(Map.of("topic", source.topic(), "table", table));
    LocalDeployment deployment = new LocalDeployment(services, source, table, settings);
    deployment.up();
    return deployment;
  }

  @Override
  public String sourceUrl() {
    return source.jdbcUrl();
  }

  @Override
  public StackCatalog lake() {
    return services.lake();
  }

  @Override
  public FlinkRest flink() {
    return services.flink().rest();
  }

  @Override
  public String connectUrl() {
    return services.connectUrl();
  }

  @Override
  public void up() throws Exception {
    String name = source.kind() + ".json";
    ObjectNode connector =
        (ObjectNode)
            Http.JSON.readTree(services.localize(Workspace.read("debezium-config/" + name)));
    connector.put("database.hostname", "127.0.0.1").put("database.port", "" + source.port());
    Path script = Workspace.ROOT.resolve("debezium-config/register.sh");
    new Program("register", script, Workspace.write(name, connector.toString()), connectUrl())
        .run()
        .exits(0);
    services
        .flink()
        .script("docker/submit-job.sh", Distribution.built().jobJar(), settings)
        .run()
        .exits(0);
  }

  @Override
  public Result submit(String... flinkOptions) throws Exception {
    return services
        .flink()
        .flink("run", "--detached", List.of(flinkOptions), Distribution.built().jobJar())
        .args("run", "--config", settings)
        .run();
  }

  @Override
  public Result tidemark(String command, String... options) throws Exception {
    return Distribution.built().tidemark(command, "--config", settings, List.of(options)).run();
  }

  @Override
  public void killTaskManager() throws IOException {
    services.flink().killAndReplaceTaskManager();
  }

  @Override
  public String flinkLogs() throws IOException {
    return FlinkCluster.logs();
  }

  @Override
  public void close() throws Exception {
    flink().cancelAll();
    Http.send("DELETE", connectUrl() + "/connectors/tidemark-" + source.kind());
  }
}

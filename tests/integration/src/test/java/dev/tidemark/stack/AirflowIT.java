package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class AirflowIT {
  private static final String DESCRIBE_DAG =
      """
      import json, sys
      from airflow.models.dagbag import DagBag
      bag = DagBag(sys.argv[1], include_examples=False)
      assert not bag.import_errors, bag.import_errors
      dag = bag.dags["tidemark_online_retail"]
      task = dag.get_task("run_once")
      with open(sys.argv[2], "w") as out:
          json.dump({"runs": dag.max_active_runs, "command": task.bash_command, "env": task.env}, out)
      """;

  @Test
  void airflowImportsTheDagAndItsCommandMirrorsATopic() throws Exception {
    Path python = Workspace.tool("airflow").resolve("bin/python");
    LocalServices services = LocalServices.shared();
    new Invoices(Map.of("bootstrap.servers", services.bootstrapServers()), "airflow")
        .upsert("1", "Kenya");
    Path home = Workspace.newDirectory("airflow");
    Path described = home.resolve("dag.json");

    new Program("airflow", python, "-B", "-c", DESCRIBE_DAG, "examples/airflow", described)
        .env("AIRFLOW_HOME", home)
        .env("TIDEMARK", Distribution.built().launcher())
        .env(
            "TIDEMARK_SETTINGS",
            services.jobSettings(Map.of("topic", "airflow", "table", "silver.airflow")))
        .run()
        .exits(0);

    JsonNode dag = Http.JSON.readTree(described.toFile());
    assertThat(dag.path("runs").asInt()).isEqualTo(1);
    Program task = new Program("airflow-task", "bash", "-c", dag.path("command").asText()).in(home);
    dag.required("env").forEachEntry((name, value) -> task.env(name, value.asText()));
    Result result = task.env(ComposeFile.environment("s3")).run().exits(0);
    assertThat(result.out()).hasLineCount(1);
    assertThat(services.lake().rows("silver.airflow")).containsExactly(Invoices.row("1", "Kenya"));
  }
}

package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;

/** What Flink's web page shows and does, through its REST API. */
record FlinkRest(String url) {
  private static final Set<String> ENDED = Set.of("FINISHED", "CANCELED", "FAILED");

  JsonNode get(String path) throws IOException, InterruptedException {
    return Http.get(url + path);
  }

  List<String> taskManagers() throws IOException, InterruptedException {
    return get("/taskmanagers").findValuesAsText("id");
  }

  List<String> jobs() throws IOException, InterruptedException {
    return get("/jobs").findValuesAsText("id");
  }

  List<String> liveJobs() throws IOException, InterruptedException {
    return get("/jobs")
        .required("jobs")
        .valueStream()
        .filter(job -> !ENDED.contains(job.path("status").asText()))
        .map(job -> job.path("id").asText())
        .toList();
  }

  /** The one job that has not ended. */
  String job() throws IOException, InterruptedException {
    List<String> live = liveJobs();
    assertThat(live).as("jobs that have not ended").hasSize(1);
    return live.get(0);
  }

  /** The highest parallelism among a job's tasks. */
  int parallelism(String job) throws IOException, InterruptedException {
    return get("/jobs/" + job).findValues("parallelism").stream()
        .mapToInt(JsonNode::asInt)
        .max()
        .orElseThrow();
  }

  /** The path of the savepoint or checkpoint that the job was last restored from. */
  String restoredFrom(String job) throws IOException, InterruptedException {
    return get("/jobs/" + job + "/checkpoints").at("/latest/restored/external_path").asText();
  }

  /** The newest failure of each job, to explain a test that timed out. */
  String failures() throws IOException, InterruptedException {
    StringBuilder text = new StringBuilder();
    for (String job : jobs()) {
      JsonNode newest = get("/jobs/" + job + "/exceptions").at("/exceptionHistory/entries/0");
      text.append(StringUtils.left(newest.path("stacktrace").asText(), 4000));
    }
    return text.toString();
  }

  /** Takes a savepoint of the running job and returns its path. */
  String savepoint() throws Exception {
    return savepoint("/savepoints", Map.of("cancel-job", false));
  }

  /** As {@code flink stop}. Returns the savepoint's path. */
  String stop() throws Exception {
    String path = savepoint("/stop", Map.of("drain", false));
    Workspace.await("the job stops").until(() -> liveJobs().isEmpty());
    return path;
  }

  void cancelAll() throws Exception {
    for (String job : liveJobs()) {
      Http.send("PATCH", url + "/jobs/" + job + "?mode=cancel");
    }
    Workspace.await("every job is cancelled").until(() -> liveJobs().isEmpty());
  }

  /** The text of the pages that show settings, plans and failures. */
  String pages() throws IOException, InterruptedException {
    List<String> paths = new ArrayList<>(List.of("/jobmanager/config", "/jobmanager/environment"));
    for (String job : jobs()) {
      for (String page :
          List.of("", "/config", "/plan", "/exceptions", "/accumulators", "/checkpoints/config")) {
        paths.add("/jobs/" + job + page);
      }
    }
    StringBuilder text = new StringBuilder();
    for (String path : paths) {
      text.append(Http.text(url + path));
    }
    return text.toString();
  }

  private String savepoint(String action, Map<String, Boolean> request) throws Exception {
    String job = "/jobs/" + job();
    String trigger = Http.post(url + job + action, request).required("request-id").asText();
    JsonNode outcome =
        Workspace.await("the savepoint completes")
            .until(
                () -> get(job + "/savepoints/" + trigger),
                status -> status.at("/status/id").asText().equals("COMPLETED"))
            .required("operation");
    assertThat(outcome.has("location")).as("savepoint: %s", outcome).isTrue();
    return outcome.get("location").asText();
  }
}

package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What can be known about docker-compose.yml without an engine. */
@Tag("slow")
class ComposeFileIT {
  private static final Once<JsonNode> SERVICES =
      new Once<>(
          () ->
              new Program(
                      "compose-config",
                      Workspace.tool("docker-compose").resolve("bin/docker-compose"))
                  .args("--file", ComposeFile.PATH, "--profile", "*", "config", "--format", "json")
                  .env("DOCKER_HOST", "unix://" + Workspace.newDirectory("docker").resolve("none"))
                  .run()
                  .exits(0)
                  .report()
                  .required("services"));

  @Test
  void everyMountedFileAndDockerfileExists() throws Exception {
    List<Path> paths = new ArrayList<>();
    for (JsonNode service : SERVICES.get()) {
      for (JsonNode volume : service.path("volumes")) {
        if (volume.path("type").asText().equals("bind")) {
          paths.add(Path.of(volume.path("source").asText()));
        }
      }
      if (service.has("build")) {
        paths.add(
            Path.of(
                service.at("/build/context").asText(), service.at("/build/dockerfile").asText()));
      }
    }
    assertThat(paths)
        .hasSizeGreaterThan(10)
        .allSatisfy(path -> assertThat(path).exists().startsWith(Workspace.ROOT));
  }

  @Test
  void everyPortIsOnLoopback() throws Exception {
    assertThat(SERVICES.get().findParents("published"))
        .isNotEmpty()
        .allSatisfy(port -> assertThat(port.path("host_ip").asText()).isEqualTo("127.0.0.1"));
  }

  @Test
  void everyImageIsPinned() throws Exception {
    List<String> images = new ArrayList<>(SERVICES.get().findValuesAsText("image"));
    Workspace.read("docker/Dockerfile")
        .lines()
        .filter(line -> line.startsWith("FROM "))
        .forEach(line -> images.add(line.split(" ")[1]));
    assertThat(images)
        .isNotEmpty()
        .allSatisfy(image -> assertThat(image).matches(".+:v?\\d+[.\\d].*"));
  }

  @Test
  void everyServerHasAHealthCheck() throws Exception {
    assertThat(SERVICES.get().properties())
        .filteredOn(service -> !service.getValue().has("healthcheck"))
        .extracting(Map.Entry::getKey)
        .containsExactlyInAnyOrder("register", "submit", "tidemark");
  }
}

package dev.tidemark.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.PostgresServer;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs the commands of docs/tutorial.md, and compares what they print with the page. */
@Tag("slow")
class TutorialIT {

  @Test
  void everyCommandPrintsWhatThePageShows() throws Exception {
    PostgresServer server =
        PostgresServer.start("mirror", "a-password", List.of("-c", "wal_level=logical"));
    server.client("createdb").args("shop").run().exits(0);
    Path folder = Workspace.newDirectory("tutorial");
    String path =
        String.join(
            File.pathSeparator,
            Workspace.ROOT.toString(),
            Path.of(server.client("psql").words().get(0)).getParent().toString(),
            System.getenv("PATH"));

    String page =
        Workspace.read("docs/tutorial.md")
            .replace("/tmp/tutorial", folder.toString())
            .replace("localhost/", "localhost:" + server.port() + "/");
    String session = String.join("", StringUtils.substringsBetween(page, "```console", "\n```"));
    for (String step : StringUtils.splitByWholeSeparator(session, "\n$ ")) {
      String command = StringUtils.substringBefore(step, "\n");
      String printed =
          new Program("tutorial", "bash", "-c", "exec 2>&1; " + command)
              .env("PATH", path)
              .env("PGHOST", "127.0.0.1")
              .env("PGPORT", server.port())
              .env("PGUSER", server.user())
              .env("PGPASSWORD", server.password())
              .env("PGDATABASE", "shop")
              .env("TIDEMARK_JAVA_OPTS", Program.QUICK_START)
              .in(folder)
              .run()
              .out();
      // A slow run may print its progress in between.
      assertThat(steady(printed))
          .as(command)
          .containsSubsequence(steady(StringUtils.substringAfter(step, "\n")));
    }
    server.process().stop();
  }

  /** Without what differs from run to run: times, ids, log positions, and the columns' widths. */
  private static List<String> steady(String output) {
    return output
        .strip()
        .replaceAll("\\d{4}-\\d\\d-\\d\\d[T ][\\d:.]+Z|\\d{7,}", "?")
        .replaceAll("([ -])\\1+", "$1")
        .lines()
        .toList();
  }
}

package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A new user's first two commands, on what is committed. */
@Tag("clone")
@Tag("slow")
class CloneIT {
  @Test
  void freshCloneBuildsItselfAndRunsTheDemo() throws Exception {
    Path clone = Workspace.newDirectory("fresh clone");
    new Program("git", "git", "clone", "--quiet", Workspace.ROOT.toUri(), clone).run().exits(0);

    Result demo =
        new Program("clone-demo", "./tidemark", "demo").in(clone).run(Duration.ofMinutes(10));

    assertThat(demo.exits(0).out()).contains("InvoiceNo");
    assertThat(clone.resolve("launcher/target/tidemark.jsa")).isNotEmptyFile();
    // An archive that the JVM cannot use costs time, and adds nothing to the results.
    Files.delete(clone.resolve("launcher/target/tidemark.jsa"));
    Files.writeString(clone.resolve("launcher/target/tidemark.jsa"), "damaged".repeat(1000));
    Result count = new Program("clone-show", "./tidemark", "show", "--count").in(clone).run();
    assertThat(count.exits(0).out()).matches("\\d+\\s*");
    // A rehearsal that fails leaves the archive alone.
    new Program("clone-prepare", "./tidemark", "prepare", "--unknown").in(clone).run().exits(2);
    assertThat(clone.resolve("launcher/target/tidemark.jsa")).content().startsWith("damaged");
    Result otherCollector =
        new Program("clone-collector", "./tidemark", "show", "--count")
            .env("TIDEMARK_JAVA_OPTS", "-XX:+UseSerialGC")
            .in(clone)
            .run();
    assertThat(otherCollector.exits(0).out()).isEqualTo(count.out());
    assertThat(new Program("git", "git", "status", "--porcelain").in(clone).run().exits(0).out())
        .isEmpty();
  }
}

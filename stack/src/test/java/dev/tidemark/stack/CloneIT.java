package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A new user's first two commands, on what is committed. */
@Tag("clone")
class CloneIT {
  @Test
  void freshCloneBuildsItselfAndRunsTheDemo() throws Exception {
    Path clone = Workspace.newDirectory("fresh clone");
    new Program("git", "git", "clone", "--quiet", Workspace.ROOT.toUri(), clone).run().expect(0);

    Result demo =
        new Program("clone-demo", "./tidemark", "demo").in(clone).run(Duration.ofMinutes(10));

    assertThat(demo.expect(0).out()).contains("InvoiceNo");
    assertThat(new Program("git", "git", "status", "--porcelain").in(clone).run().expect(0).out())
        .isEmpty();
  }
}

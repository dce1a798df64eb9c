package dev.tidemark.stack;

import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Path;

/** A distribution archive, unpacked outside the checkout into a path with a space in it. */
record Distribution(Path home) {
  private static final Once<Distribution> BUILT =
      new Once<>(() -> unpack(Path.of(System.getProperty("tidemark.archive"))));

  /** The one that this build made. */
  static Distribution built() throws Exception {
    return BUILT.get();
  }

  static Distribution unpack(Path archive) throws Exception {
    Path home = Workspace.newDirectory("unpacked archive");
    new Program("tar", "tar", "-xf", archive, "--strip-components=1", "-C", home).run().exits(0);
    return new Distribution(home);
  }

  Path launcher() {
    return home.resolve("tidemark");
  }

  Path jobJar() {
    return home.resolve("tidemark-flink-" + Workspace.FLINK_LINE + ".jar");
  }

  /** The launcher, in an empty directory, with the variables of the compose stack. */
  Program tidemark(String command, Object... args) throws IOException {
    return new Program("tidemark-" + command, launcher(), command)
        .args(args)
        .env(ComposeFile.environment("tidemark"))
        .env("TIDEMARK_JAVA_OPTS", Program.QUICK_START)
        .in(Workspace.newDirectory("user"));
  }
}

package dev.tidemark.readers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A process that a test started. Closing kills it without warning. */
record Child(Process process, Path out, Path err) implements AutoCloseable {
  static final Path ROOT = Path.of(System.getProperty("tidemark.root"));
  static final Path JAR = ROOT.resolve("launcher/target/tidemark.jar");

  /** The folder of a program from .ci/install-stack. Skips the test when it is missing. */
  static Path tool(String name) {
    Path folder =
        Path.of(
            System.getenv()
                .getOrDefault(
                    "TIDEMARK_TOOLS", System.getProperty("user.home") + "/.cache/tidemark/tools"),
            name);
    assumeTrue(
        Files.exists(folder.resolve(".installed")),
        "%1$s is not installed. Run: .ci/install-stack %1$s".formatted(name));
    return folder;
  }

  static Child start(Path folder, List<String> command) throws IOException {
    Path out = Files.createTempFile(folder, "out", ".txt");
    Path err = Files.createTempFile(folder, "err", ".txt");
    return new Child(
        new ProcessBuilder(command)
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start(),
        out,
        err);
  }

  static Child java(Path folder, List<String> arguments) throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of(System.getProperty("child.jvm.options").split(" ")));
    command.addAll(arguments);
    return start(folder, command);
  }

  void assertAlive() throws IOException {
    assertThat(process.isAlive()).as("still running: %s", Files.readString(err)).isTrue();
  }

  /** Waits for a clean end and returns what was printed. */
  List<String> result() throws IOException, InterruptedException {
    assertThat(process.waitFor(3, TimeUnit.MINUTES)).as("ended in time").isTrue();
    assertThat(process.exitValue()).as("%s", Files.readString(err)).isZero();
    return Files.readAllLines(out);
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}

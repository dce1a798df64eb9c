package dev.tidemark.stack;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.commons.io.FileUtils;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** The checkout, the installed programs, and what must be cleaned up when the tests end. */
final class Workspace {
  static final Path ROOT = Path.of(System.getProperty("tidemark.root"));
  static final String FLINK_LINE = System.getProperty("tidemark.flink.line");

  /** Far longer than any step needs, so that a busy machine fails no test. */
  static final Duration PATIENCE = Duration.ofMinutes(4);

  private static final Deque<AutoCloseable> OPEN = new ConcurrentLinkedDeque<>();
  private static final Path SCRATCH;
  static final Path LOGS;

  static {
    try {
      SCRATCH = Files.createTempDirectory("tidemark-stack");
      // PostgreSQL runs as another user when the tests run as root.
      Files.setPosixFilePermissions(SCRATCH, PosixFilePermissions.fromString("rwx--x--x"));
      Path logs = ROOT.resolve("stack/target/logs");
      FileUtils.deleteDirectory(logs.toFile());
      LOGS = Files.createDirectories(logs);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    closeAtExit(() -> FileUtils.deleteDirectory(SCRATCH.toFile()));
    Runtime.getRuntime().addShutdownHook(new Thread(Workspace::closeAll));
  }

  private Workspace() {}

  static String read(String shippedFile) throws IOException {
    return Files.readString(ROOT.resolve(shippedFile));
  }

  static Path newDirectory(String name) throws IOException {
    return Files.createTempDirectory(SCRATCH, name + "-");
  }

  static Path write(String name, String text) throws IOException {
    return Files.writeString(newDirectory("file").resolve(name), text);
  }

  /** The folder of a program from .ci/install-stack. Skips the test when it is missing. */
  static Path tool(String name) {
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    String tools = System.getenv().getOrDefault("TIDEMARK_TOOLS", home + "/.cache/tidemark/tools");
    Path folder = ROOT.resolve(tools).resolve(name);
    assumeTrue(
        Files.exists(folder.resolve(".installed")),
        "%s is not installed. Run: .ci/install-stack %s".formatted(name, name));
    return folder;
  }

  static ConditionFactory await(String what) {
    return Awaitility.await(what)
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(400))
        .atMost(PATIENCE);
  }

  /** Closes in reverse order, also after Ctrl-C. Closing twice must be harmless. */
  static <T extends AutoCloseable> T closeAtExit(T resource) {
    OPEN.push(resource);
    return resource;
  }

  private static void closeAll() {
    for (AutoCloseable resource = OPEN.poll(); resource != null; resource = OPEN.poll()) {
      try {
        resource.close();
      } catch (Exception e) {
        System.err.println("Cannot clean up " + resource + ": " + e);
      }
    }
  }
}

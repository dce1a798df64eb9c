package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.fail;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.lang3.StringUtils;

/** A command line. Its output goes to stack/target/logs, and it never outlives the tests. */
final class Program {
  static final String JAVA = Path.of(System.getProperty("java.home"), "bin", "java").toString();
  private static final AtomicInteger STARTED = new AtomicInteger();

  private final String name;
  private final ProcessBuilder builder = new ProcessBuilder();

  Program(String name, Object... words) {
    this.name = name;
    builder.directory(Workspace.ROOT.toFile());
    // No test may pick up a real account, or ask a cloud's metadata service for one.
    builder.environment().keySet().removeIf(variable -> variable.startsWith("AWS_"));
    builder.environment().put("AWS_EC2_METADATA_DISABLED", "true");
    args(words);
  }

  /** A JVM that starts quickly and leaves the cores to its neighbours. */
  static Program java(String name, String heap, String classPath) throws IOException {
    return new Program(name, JAVA, "-Xmx" + heap, "-cp", classPath)
        .args("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
        .args("-Djava.io.tmpdir=" + Workspace.newDirectory("tmp"));
  }

  /** Adds words; a collection adds each of its own. */
  Program args(Object... words) {
    for (Object word : words) {
      if (word instanceof Collection<?> many) {
        args(many.toArray());
      } else {
        builder.command().add(word.toString());
      }
    }
    return this;
  }

  List<String> words() {
    return List.copyOf(builder.command());
  }

  Program env(Map<String, String> variables) {
    builder.environment().putAll(variables);
    return this;
  }

  Program env(String variable, Object value) {
    return env(Map.of(variable, value.toString()));
  }

  Program in(Path directory) {
    builder.directory(directory.toFile());
    return this;
  }

  Result run() throws Exception {
    return run(Workspace.PATIENCE);
  }

  Result run(Duration limit) throws Exception {
    try (Running running = start()) {
      return running.result(limit);
    }
  }

  Running start() throws IOException {
    String stem = "%03d-%s".formatted(STARTED.incrementAndGet(), name);
    Path out = Workspace.LOGS.resolve(stem + ".out");
    Path err = Workspace.LOGS.resolve(stem + ".err");
    Process process = builder.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    process.getOutputStream().close();
    return Workspace.closeAtExit(new Running(name, process, out, err));
  }

  /** A started program. Closing it sends SIGKILL to it and to its descendants. */
  record Running(String name, Process process, Path out, Path err) implements AutoCloseable {
    /** Waits for a server to be ready, and fails at once if it exits. */
    Running awaitReady(Callable<Boolean> ready) {
      Workspace.await(name + " is ready; its output is in " + out)
          .ignoreExceptionsMatching(e -> e instanceof IOException || e instanceof SQLException)
          .until(
              () -> {
                if (!process.isAlive()) {
                  fail("%s exited:%n%s", name, tail());
                }
                return ready.call();
              });
      return this;
    }

    Result result(Duration limit) throws Exception {
      if (!process.waitFor(limit.toSeconds(), TimeUnit.SECONDS)) {
        fail("%s did not end within %s:%n%s", name, limit, tail());
      }
      return new Result(process.exitValue(), text(out), text(err));
    }

    /** Gives the program time to free what SIGKILL would leak, such as shared memory. */
    void stop() throws InterruptedException {
      process.destroy();
      process.waitFor(5, TimeUnit.SECONDS);
      close();
    }

    @Override
    public void close() {
      if (process.isAlive()) {
        List<ProcessHandle> descendants = process.descendants().toList();
        process.destroyForcibly();
        descendants.forEach(ProcessHandle::destroyForcibly);
        process.onExit().join();
      }
    }

    private String tail() throws IOException {
      return StringUtils.right(text(out), 3000) + StringUtils.right(text(err), 3000);
    }
  }

  /** Reads a log that may end in the middle of a character. */
  static String text(Path log) throws IOException {
    return new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
  }
}

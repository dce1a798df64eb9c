package dev.tidemark.generator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** The build under test, in a process of its own that all histories share until one kills it. */
final class Build {
  /** The process's temporary files. */
  final Path temporary;

  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final String classPath;
  private final Map<Path, Long> logsRead;
  private @Nullable Build spare;
  private Program.@Nullable Running process;
  private int port;
  private Duration timeOfKilled = Duration.ZERO;

  /** {@code root} is a checkout that has been built, or an unpacked distribution. */
  Build(Path root) throws IOException {
    Path jar = root.resolve("tidemark.jar");
    jar = Files.exists(jar) ? jar : root.resolve("launcher/target/tidemark.jar");
    assertThat(jar).as("Build it with %s/tidemark --version", root).exists();
    // None of this checkout's other classes may stand in for the build's.
    Path classes = Workspace.newDirectory("command-server");
    String file = CommandServer.class.getName().replace('.', '/') + ".class";
    FileUtils.copyURLToFile(
        requireNonNull(getClass().getClassLoader().getResource(file)),
        classes.resolve(file).toFile());
    classPath = jar + File.pathSeparator + classes;
    temporary = Workspace.newDirectory("build-tmp");
    logsRead = new HashMap<>();
  }

  private Build(Build first) {
    classPath = first.classPath;
    temporary = first.temporary;
    logsRead = first.logsRead;
  }

  /** A second process, for a command that is to be killed. This one then stays warm. */
  Build spare() {
    if (spare == null) {
      spare = new Build(this);
    }
    return spare;
  }

  CompletableFuture<Result> start(List<String> words) throws IOException {
    if (process == null) {
      launch();
    }
    return post("run", String.join(CommandServer.SEPARATOR, words))
        .thenApply(answer -> answer.split(CommandServer.SEPARATOR, 3))
        .thenApply(parts -> new Result(Integer.parseInt(parts[0]), parts[1], parts[2]));
  }

  private void launch() throws IOException {
    port = Ports.free();
    process =
        Program.java("generated", "1500m", classPath)
            .args("-Xms600m", "-Djava.io.tmpdir=" + temporary, "-Dfile.encoding=UTF-8")
            .args("-Dsun.net.httpserver.nodelay=true", "-XX:ReservedCodeCacheSize=200m")
            .args(
                Stream.of("util", "nio", "lang")
                    .map(name -> "--add-opens=java.base/java." + name + "=ALL-UNNAMED")
                    .toList())
            .args(CommandServer.class.getName(), port)
            .env("TIDEMARK_HASH_KEY", ModelColumn.HASH_KEY)
            .env("LC_ALL", "C.UTF-8")
            .start();
    logsRead.put(process.err(), 0L);
    process.awaitReady(() -> post("interrupt", "").handle((done, error) -> error == null).get());
  }

  /** Ctrl-C. Returns false if no job was there to take it. */
  boolean interrupt() {
    return Boolean.parseBoolean(post("interrupt", "").join());
  }

  /** SIGKILL. The next command starts a new process. */
  void kill() {
    if (process != null) {
      timeOfKilled = ownTime();
      process.close();
      process = null;
    }
  }

  /** The processor time of this JVM and of the build's processes so far. */
  Duration processorTime() {
    return timeOf(ProcessHandle.current())
        .plus(ownTime())
        .plus(spare == null ? Duration.ZERO : spare.ownTime());
  }

  private Duration ownTime() {
    return process == null ? timeOfKilled : timeOfKilled.plus(timeOf(process.process().toHandle()));
  }

  private static Duration timeOf(ProcessHandle process) {
    return process.info().totalCpuDuration().orElse(Duration.ZERO);
  }

  /** What it has logged since the last call. */
  String newLog() throws IOException {
    StringBuilder text = new StringBuilder();
    for (Map.Entry<Path, Long> log : logsRead.entrySet()) {
      try (InputStream in = Files.newInputStream(log.getKey())) {
        in.skipNBytes(log.getValue());
        byte[] bytes = in.readAllBytes();
        log.setValue(log.getValue() + bytes.length);
        text.append(new String(bytes, UTF_8));
      }
    }
    return text.toString();
  }

  private CompletableFuture<String> post(String path, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/" + path))
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
    return client
        .sendAsync(request, HttpResponse.BodyHandlers.ofString())
        .thenApply(HttpResponse::body);
  }
}

package dev.tidemark.launcher;

import dev.tidemark.cli.BaseCommand;
import dev.tidemark.cli.Cli;
import dev.tidemark.common.ExitCode;
import dev.tidemark.common.TidemarkException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FileUtils;
import picocli.CommandLine.Command;

/** The rehearsal whose classes the launcher has the JVM archive. */
@Command(
    name = "prepare",
    description =
        "Rehearse a job and archive its classes beside the launcher's jar (about 150 MB), so that"
            + " later commands start sooner. A build in a checkout does this by itself. Run it"
            + " after unpacking the distribution, and after a change of JDK.",
    footerHeading = "%nExamples:%n",
    footer = {"  tidemark prepare"})
final class PrepareCommand extends BaseCommand {

  @Override
  public Integer call() throws IOException {
    Path folder = Files.createTempDirectory("tidemark-prepare");
    // Unlike a finally block, a hook also runs after Ctrl-C.
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> FileUtils.deleteDirectoryQuietly(folder.toFile())));
    try (EmbeddedKafka broker = EmbeddedKafka.start(folder.resolve("kafka"), Map.of())) {
      List<String> topic =
          List.of("--bootstrap-servers", broker.bootstrapServers(), "--topic", Stage.TOPIC);
      for (List<String> seeds : List.of(List.of("invoices"), List.of("update", "delete"))) {
        for (String seed : seeds) {
          rehearse(folder, topic, "publish", Seeds.copy(seed, folder).toString());
        }
        rehearse(folder, topic, "run", "--once");
      }
      rehearse(folder, List.of(), "show");
    }
    print(Map.of("rehearsed", true), "The rehearsal went through.");
    return ExitCode.DONE;
  }

  private static void rehearse(Path home, List<String> options, String... command) {
    List<String> args = new ArrayList<>(List.of(command));
    args.addAll(options);
    args.addAll(List.of("--home", home.toString()));
    StringWriter said = new StringWriter();
    PrintWriter both = new PrintWriter(said);
    if (new Cli(both, both, new Cli.Host() {}).run(args.toArray(String[]::new)) != ExitCode.DONE) {
      throw TidemarkException.failed("The rehearsal of " + command[0] + " failed: " + said);
    }
  }
}

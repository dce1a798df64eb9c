package dev.tidemark.benchmarks.maintenance;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.launcher.EmbeddedKafka;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.commons.io.FileUtils;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Prints the table of docs/performance.md. After a failure its folder is kept, for the logs. */
@Command(
    name = "maintenance",
    mixinStandardHelpOptions = true,
    showDefaultValues = true,
    description = "Age a table by steady random updates, and time scans of it.")
public final class MaintenanceBenchmark implements Callable<Integer> {
  @Parameters(paramLabel = "CSV", description = "The Online Retail file, with ISO dates.")
  Path csv = Path.of("");

  @Option(names = "--minutes", description = "How long the updates go on.")
  int minutes = 10;

  @Option(names = "--rate", description = "Updates a second.")
  int rate = 500;

  @Option(names = "--copies", description = "How many times the table holds the file.")
  int copies = 1;

  @Option(names = "--no-maintenance", description = "Run the job without it.")
  boolean noMaintenance;

  public static void main(String[] args) {
    System.exit(new CommandLine(new MaintenanceBenchmark()).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), true, UTF_8);
    Path folder = Files.createTempDirectory("tidemark-maintenance");
    try (EmbeddedKafka kafka = EmbeddedKafka.start(folder.resolve("kafka"), Map.of())) {
      new MaintenanceScenario(
              new InvoiceTable(csv), copies, kafka.bootstrapServers(), folder.resolve("home"), out)
          .run(minutes, rate, !noMaintenance);
    }
    FileUtils.deleteDirectory(folder.toFile());
    return 0;
  }
}

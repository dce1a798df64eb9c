package dev.tidemark.readers;

import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/** One broker, one Tidemark home and one Spark session on it, shared by all tests. */
final class Lakehouse implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofMinutes(3);

  static final class Shared implements ParameterResolver {
    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
      return parameter.getParameter().getType() == Lakehouse.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
      return context
          .getRoot()
          .getStore(ExtensionContext.Namespace.GLOBAL)
          .getOrComputeIfAbsent(Lakehouse.class);
    }
  }

  /** Kept after the tests, for its logs. */
  final Path folder = Path.of("target", "lakehouse").toAbsolutePath();

  final Path catalogFile = folder.resolve("home/catalog.db");
  final SparkSession spark;
  private final Child broker;
  private Trino trino;
  private final Map<String, Object> kafka;

  Lakehouse() throws IOException {
    FileUtils.deleteDirectory(folder.toFile());
    Path data = Files.createDirectories(folder.resolve("kafka"));
    String classPath = Child.JAR + File.pathSeparator + Path.of("target", "test-classes");
    broker =
        Child.java(
            folder, List.of("-cp", classPath, "dev.tidemark.readers.BrokerMain", data.toString()));
    // The catalog settings are those of docs/guides/query.md.
    String catalog = "spark.sql.catalog.lakehouse";
    spark =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.ui.enabled", "false")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.sql.shuffle.partitions", "1")
            .config("spark.sql.session.timeZone", "UTC")
            .config("spark.sql.datetime.java8API.enabled", "true")
            .config("spark.sql.warehouse.dir", folder.resolve("spark").toString())
            .config(
                "spark.sql.extensions",
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
            .config(catalog, "org.apache.iceberg.spark.SparkCatalog")
            .config(catalog + ".type", "jdbc")
            .config(catalog + ".uri", "jdbc:sqlite:" + catalogFile)
            .config(catalog + ".warehouse", folder.resolve("home/warehouse").toString())
            .config(catalog + ".jdbc.init-catalog-tables", "false")
            .config(catalog + ".jdbc.busy_timeout", "30000")
            .config(catalog + ".cache-enabled", "false")
            .getOrCreate();
    await()
        .atMost(PATIENCE)
        .failFast(broker::assertAlive)
        .until(() -> Files.exists(data.resolve("address")));
    kafka = Map.of("bootstrap.servers", Files.readString(data.resolve("address")));
  }

  /** Started on first use. The catalog must exist by the first query. */
  Trino trino() throws Exception {
    if (trino == null) {
      trino = new Trino(this);
    }
    return trino;
  }

  /** Merges the rows of a CSV file into a table. */
  void apply(String table, String csv, String... options) throws Exception {
    Path file = Files.writeString(Files.createTempFile(folder, "rows", ".csv"), csv);
    finish("apply", ArrayUtils.addAll(options, "--table=" + table, file.toString()));
  }

  void finish(String command, String... options) throws Exception {
    try (Child child = tidemark(command, options)) {
      child.result();
    }
  }

  void createTopic(String name) throws ExecutionException, InterruptedException {
    try (Admin admin = Admin.create(kafka)) {
      admin.createTopics(List.of(new NewTopic(name, 3, (short) 1))).all().get();
    }
  }

  KafkaProducer<String, String> producer() {
    // With several requests under way, a topic that is just being created can refuse the first for
    // good.
    Map<String, Object> settings = new HashMap<>(kafka);
    settings.put("max.in.flight.requests.per.connection", 1);
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  /** Starts {@code tidemark run} with these settings. */
  Child run(String yaml, String... options) throws IOException {
    Path config = Files.writeString(Files.createTempFile(folder, "settings", ".yaml"), yaml);
    List<String> arguments = new ArrayList<>(List.of("--config", config.toString()));
    arguments.addAll(List.of("--bootstrap-servers", (String) kafka.get("bootstrap.servers")));
    arguments.addAll(List.of("--parallelism", "2"));
    arguments.addAll(List.of(options));
    return tidemark("run", arguments.toArray(String[]::new));
  }

  Child tidemark(String command, String... options) {
    // The JVM ignores the archive unless ./tidemark prepare has written it for these very jars.
    String archive = "-XX:SharedArchiveFile=" + Child.JAR.resolveSibling("tidemark.jsa");
    List<String> arguments = new ArrayList<>(List.of(archive, "-Xlog:cds*=off"));
    arguments.addAll(List.of("-jar", Child.JAR.toString(), command));
    arguments.addAll(List.of("--home", folder.resolve("home").toString()));
    arguments.addAll(List.of(options));
    try {
      return Child.java(folder, arguments);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Opening the catalog any sooner would leave an empty database in its place. */
  void awaitTable(String name, Child job) {
    await()
        .atMost(PATIENCE)
        .failFast(job::assertAlive)
        .until(() -> Files.exists(catalogFile) && spark.catalog().tableExists("lakehouse." + name));
  }

  @Override
  public void close() {
    try (broker;
        Trino started = trino) {
      spark.stop();
    }
  }
}

package dev.tidemark.stack;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tidemark.fixtures.KeyStoreFile;
import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Result;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.launcher.EmbeddedKafka;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.yaml.snakeyaml.Yaml;

/** A broker's listener that takes only SASL over TLS. */
@Tag("slow")
class SecureKafkaIT {
  private static final String PASSWORD = "right-kafka-password";
  private static final String STORE_PASSWORD = KeyStoreFile.PASSWORD;
  private static final String LOGIN =
      "org.apache.kafka.common.security.plain.PlainLoginModule required ";
  private static final String TOPIC = "secure";
  private static final Once<Broker> BROKER = new Once<>(SecureKafkaIT::startBroker);

  private record Broker(String address, Path keyStore) {
    Map<String, String> client(String password, String storePassword) {
      return Map.of(
          "security.protocol",
          "SASL_SSL",
          "sasl.mechanism",
          "PLAIN",
          "sasl.jaas.config",
          LOGIN + "username=\"tidemark\" password=\"" + password + "\";",
          "ssl.truststore.type",
          "PKCS12",
          "ssl.truststore.location",
          keyStore.toString(),
          "ssl.truststore.password",
          storePassword);
    }
  }

  @Test
  void attachedRunReadsCommittedRecordsOnceAndShowsNoSecret() throws Exception {
    LocalServices services = LocalServices.shared();
    Broker broker = BROKER.get();
    Map<String, String> kafka = broker.client(fromFile(PASSWORD), fromFile(STORE_PASSWORD));
    Path settings =
        services.jobSettings(
            Map.of(
                "bootstrap-servers",
                broker.address(),
                "topic",
                TOPIC,
                "table",
                "silver.secure",
                "kafka",
                kafka));
    FlinkCluster cluster = services.flink();

    try {
      Result result =
          cluster
              .flink(
                  "run",
                  Distribution.built().jobJar(),
                  "run",
                  "--once",
                  "--json",
                  "--config",
                  settings)
              .run();

      assertThat(result.exits(0).report().path("events").asInt()).isEqualTo(4);
      Workspace.await("the job ends").until(() -> cluster.rest().liveJobs().isEmpty());
    } finally {
      cluster.rest().cancelAll();
    }
    assertThat(services.lake().rows("silver.secure")).containsExactly(Invoices.row("1", "Japan"));
    String logs = FlinkCluster.logs();
    assertThat(logs.contains("SASL_SSL")).as("the clients logged their settings").isTrue();
    assertThat((logs + cluster.rest().pages()).lines())
        .filteredOn(
            line ->
                StringUtils.indexOfAny(line, PASSWORD, STORE_PASSWORD, ComposeFile.s3Secret()) >= 0)
        .isEmpty();
  }

  @Test
  void wrongPasswordGivesAShortMessageWithoutIt() throws Exception {
    Broker broker = BROKER.get();
    String wrong = "wrong-kafka-password";
    Map<String, String> kafka = broker.client("${env:KAFKA_PASSWORD}", fromFile(STORE_PASSWORD));
    Path settings = Workspace.write("job.yaml", new Yaml().dumpAsMap(Map.of("kafka", kafka)));
    Path directory = Workspace.newDirectory("user");

    Result result =
        Distribution.built()
            .tidemark("run", "--once", "--json", "--config", settings)
            .args("--bootstrap-servers", broker.address(), "--topic", TOPIC)
            .env("KAFKA_PASSWORD", wrong)
            .in(directory)
            .run();

    assertThat(result.status()).isIn(1, 2);
    assertThat(result.err())
        .containsPattern("(?i)password|authenticat")
        .doesNotContain("\tat ")
        .hasSizeLessThan(600);
    assertThat(result.text()).doesNotContain(wrong, STORE_PASSWORD);
    for (File file : FileUtils.listFiles(directory.toFile(), null, true)) {
      assertThat(Program.text(file.toPath())).as("%s", file).doesNotContain(wrong, STORE_PASSWORD);
    }
  }

  private static String fromFile(String secret) throws IOException {
    return "${file:" + Workspace.write("secret", secret + "\n") + "}";
  }

  private static Broker startBroker() throws Exception {
    Path keyStore = KeyStoreFile.create().path();
    Broker broker = new Broker("127.0.0.1:" + Ports.free(), keyStore);
    Map<String, String> settings = new HashMap<>();
    settings.put("listeners", "SECURE://" + broker.address());
    settings.put(
        "listener.security.protocol.map",
        "SECURE:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT");
    settings.put("sasl.enabled.mechanisms", "PLAIN");
    settings.put(
        "listener.name.secure.plain.sasl.jaas.config",
        LOGIN + "user_tidemark=\"" + PASSWORD + "\";");
    settings.put("ssl.keystore.type", "PKCS12");
    settings.put("ssl.keystore.location", keyStore.toString());
    settings.put("ssl.keystore.password", STORE_PASSWORD);
    EmbeddedKafka kafka = EmbeddedKafka.start(Workspace.newDirectory("kafka"), settings);
    Workspace.closeAtExit(kafka);

    Map<String, String> client = new HashMap<>(broker.client(PASSWORD, STORE_PASSWORD));
    client.put("bootstrap.servers", broker.address());
    new Invoices(client, TOPIC)
        .upsert("1", "Kenya")
        .upsert("2", "Chile")
        .upsert("1", "Japan")
        .delete("2")
        .abortedUpsert("3", "Nowhere");
    return broker;
  }
}

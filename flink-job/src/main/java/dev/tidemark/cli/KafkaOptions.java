package dev.tidemark.cli;

import dev.tidemark.avro.RegistrySettings;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.settings.ConfigFile;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Where the events are. */
final class KafkaOptions {
  @Option(
      names = "--bootstrap-servers",
      paramLabel = "HOST:PORT",
      split = ",",
      order = 1,
      description = "Kafka's brokers.")
  List<String> servers = new ArrayList<>();

  @Option(
      names = "--topic",
      paramLabel = "TOPIC",
      order = 2,
      description = "The topic of Debezium events. The command run takes several.")
  List<String> topics = new ArrayList<>();

  @Option(
      names = "--schema-registry",
      paramLabel = "URL",
      order = 2,
      description =
          "Confluent's or Apicurio's registry, for events in Avro. Its login and TLS go into the"
              + " settings file's registry section.")
  @Nullable String registry;

  boolean isGiven(ConfigFile config) {
    return !servers.isEmpty() || config.section("kafka").containsKey("bootstrap.servers");
  }

  KafkaSettings settings(ConfigFile config) {
    if (!isGiven(config)) {
      throw TidemarkException.refused("Name Kafka's brokers with --bootstrap-servers HOST:PORT.");
    }
    Map<String, String> settings = new LinkedHashMap<>(config.section("kafka"));
    if (!servers.isEmpty()) {
      settings.put("bootstrap.servers", String.join(",", servers));
    }
    return new KafkaSettings(
        settings,
        registry == null ? null : new RegistrySettings(registry, config.section("registry")));
  }

  String oneTopic() {
    if (topics.size() != 1) {
      throw TidemarkException.refused("Name one topic with --topic.");
    }
    return topics.get(0);
  }
}

package dev.tidemark.stack;

import dev.tidemark.fixtures.Once;
import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import dev.tidemark.launcher.EmbeddedKafka;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;

/** The broker and the Kafka Connect worker of docker-compose.yml, shared by all tests. */
final class LocalConnect {
  private static final Once<LocalConnect> SHARED = new Once<>(LocalConnect::new);

  private final int port = Ports.free();
  private final EmbeddedKafka kafka;

  private LocalConnect() throws IOException {
    Path installed = Workspace.tool("connect");
    kafka = EmbeddedKafka.start(Workspace.newDirectory("kafka"), Map.of());
    Workspace.closeAtExit(kafka);
    startWorker(installed).awaitReady(() -> Http.get(url() + "/connectors").isArray());
  }

  static LocalConnect shared() throws Exception {
    return SHARED.get();
  }

  String bootstrapServers() {
    return kafka.bootstrapServers();
  }

  String url() {
    return Http.loopback(port);
  }

  private Program.Running startWorker(Path installed) throws IOException {
    Map<String, String> environment = ComposeFile.environment("connect");
    Properties worker = new Properties();
    worker.putAll(ComposeFile.properties("connect", "CONNECT_"));
    worker.put("bootstrap.servers", bootstrapServers());
    worker.put("group.id", environment.get("GROUP_ID"));
    worker.put("config.storage.topic", environment.get("CONFIG_STORAGE_TOPIC"));
    worker.put("offset.storage.topic", environment.get("OFFSET_STORAGE_TOPIC"));
    worker.put("status.storage.topic", environment.get("STATUS_STORAGE_TOPIC"));
    worker.put("key.converter", "org.apache.kafka.connect.json.JsonConverter");
    worker.put("value.converter", "org.apache.kafka.connect.json.JsonConverter");
    worker.put("listeners", url());
    worker.put("plugin.path", installed.resolve("plugins").toString());
    worker.put("plugin.discovery", "service_load");
    StringWriter text = new StringWriter();
    worker.store(text, null);
    return Program.java("connect", "384m", installed + "/lib/*")
        .args("-Dlog4j.configuration=" + getClass().getResource("/connect-log4j.properties"))
        .args(
            "org.apache.kafka.connect.cli.ConnectDistributed",
            Workspace.write("worker.properties", text.toString()))
        .env(environment)
        .start();
  }
}

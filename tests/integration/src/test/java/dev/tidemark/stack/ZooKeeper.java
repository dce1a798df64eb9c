package dev.tidemark.stack;

import dev.tidemark.fixtures.Ports;
import dev.tidemark.fixtures.Program;
import dev.tidemark.fixtures.Workspace;
import java.io.IOException;
import java.nio.file.Path;

/** A ZooKeeper on loopback, from the jar that the embedded broker brings along. */
record ZooKeeper(Program.Running process, int port) implements AutoCloseable {
  static ZooKeeper start() throws Exception {
    int port = Ports.free();
    Path settings =
        Workspace.write(
            "zoo.cfg",
            "tickTime=500\nadmin.enableServer=false\nclientPortAddress=127.0.0.1\nclientPort=%d\ndataDir=%s\n"
                .formatted(port, Workspace.newDirectory("zookeeper")));
    return new ZooKeeper(
        Program.java("zookeeper", "128m", Distribution.built().home() + "/lib/*")
            .args("org.apache.zookeeper.server.ZooKeeperServerMain", settings)
            .start(),
        port);
  }

  /** What makes a Flink cluster highly available. */
  String flinkSettings() throws IOException {
    return """
    high-availability.type: zookeeper
    high-availability.zookeeper.quorum: 127.0.0.1:%d
    high-availability.zookeeper.client.session-timeout: 6000
    high-availability.storageDir: file://%s
    """
        .formatted(port, Workspace.newDirectory("recovery"));
  }

  @Override
  public void close() {
    process.close();
  }
}

package dev.tidemark.readers;

import dev.tidemark.launcher.EmbeddedKafka;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Runs a broker in the given folder, leaves its address there, and ends with its parent. */
public final class BrokerMain {
  private BrokerMain() {}

  public static void main(String[] args) throws IOException {
    Path folder = Path.of(args[0]);
    EmbeddedKafka broker = EmbeddedKafka.start(folder, Map.of());
    Path draft = Files.writeString(folder.resolve("draft"), broker.bootstrapServers());
    Files.move(draft, folder.resolve("address"));
    System.in.transferTo(OutputStream.nullOutputStream());
    Runtime.getRuntime().halt(0);
  }
}

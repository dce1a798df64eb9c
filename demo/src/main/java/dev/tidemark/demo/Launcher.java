package dev.tidemark.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.cli.Cli;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.nio.file.Path;

/** What {@code ./tidemark} starts: every command, with Flink in this process. */
public final class Launcher implements Cli.Host {
  private Launcher() {}

  public static void main(String[] args) {
    PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), true, UTF_8);
    PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
    System.exit(new Cli(out, err, new Launcher()).run(args));
  }

  @Override
  public Path startLog(Path home) {
    return LogFile.start(home);
  }
}

package dev.tidemark.launcher;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.cli.BaseCommand;
import dev.tidemark.cli.Cli;
import dev.tidemark.engine.Interrupts;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.List;

/** What {@code ./tidemark} starts: every command, with Flink in this process. */
public final class Launcher implements Cli.Host {
  private static final int INTERRUPTED = 130;

  private final OutOfMemory memory;

  Launcher(OutOfMemory memory) {
    this.memory = memory;
  }

  public static void main(String[] args) throws ReflectiveOperationException {
    PrintWriter out = new PrintWriter(new FileOutputStream(FileDescriptor.out), true, UTF_8);
    PrintWriter err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
    // MySQL's client would write its own log among the command's messages.
    java.util.logging.LogManager.getLogManager().reset();
    stopCleanlyOn("INT");
    stopCleanlyOn("TERM");
    OutOfMemory memory = new OutOfMemory(List.of(args).contains("--json"));
    memory.watch();
    try {
      System.exit(new Cli(out, err, new Launcher(memory)).run(args));
    } catch (OutOfMemoryError e) {
      memory.exit();
    }
  }

  /**
   * A shutdown hook would not do: Flink's and Iceberg's own hooks run beside it and take away what
   * the last commit needs. Reflection avoids a compiler warning that cannot be turned off.
   */
  private static void stopCleanlyOn(String name) throws ReflectiveOperationException {
    Class<?> signal = Class.forName("sun.misc.Signal");
    Class<?> handler = Class.forName("sun.misc.SignalHandler");
    InvocationHandler stop =
        (self, method, args) -> {
          if (!Interrupts.request()) {
            System.exit(INTERRUPTED);
          }
          return null;
        };
    signal
        .getMethod("handle", signal, handler)
        .invoke(
            null,
            signal.getConstructor(String.class).newInstance(name),
            Proxy.newProxyInstance(
                Launcher.class.getClassLoader(), new Class<?>[] {handler}, stop));
  }

  @Override
  public List<BaseCommand> commands() {
    return List.of(new DemoCommand(), new PrepareCommand());
  }

  @Override
  public void failing(String message) {
    memory.check();
  }

  @Override
  public Path startLog(Path home) {
    return LogFile.start(home);
  }
}

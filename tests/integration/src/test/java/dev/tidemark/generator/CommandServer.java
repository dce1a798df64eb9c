package dev.tidemark.generator;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.tidemark.cli.Cli;
import dev.tidemark.engine.Interrupts;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.log4j.ConsoleAppender;
import org.apache.log4j.LogManager;
import org.apache.log4j.PatternLayout;

/**
 * Runs the commands of one build in a JVM that stays warm, and keeps Flink up between them. It is
 * loaded beside that build's jar, so it may use only what every release has: {@code Cli}, its
 * host's {@code engine}, and {@code Interrupts}.
 */
final class CommandServer {
  static final String SEPARATOR = "\0";

  /** By the text of the options that they were made with. */
  private static final Map<String, Object> ENGINES = new HashMap<>();

  private CommandServer() {}

  /** Takes the port. */
  public static void main(String[] args) throws IOException {
    java.util.logging.LogManager.getLogManager().reset();
    LogManager.getRootLogger()
        .addAppender(
            new ConsoleAppender(
                new PatternLayout("%d %-5p %c{1} %m%n"), ConsoleAppender.SYSTEM_ERR));
    HttpServer server =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/run", exchange -> answer(exchange, run(exchange)));
    server.createContext(
        "/interrupt", exchange -> answer(exchange, String.valueOf(Interrupts.request())));
    server.start();
    ProcessHandle.current().parent().orElseThrow().onExit().join();
    Runtime.getRuntime().halt(1);
  }

  private static String run(HttpExchange exchange) throws IOException {
    String[] words = new String(exchange.getRequestBody().readAllBytes(), UTF_8).split(SEPARATOR);
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    Cli.Host host = proxy(Cli.Host.class, CommandServer::asHost);
    int status = new Cli(new PrintWriter(out), new PrintWriter(err), host).run(words);
    return String.join(SEPARATOR, String.valueOf(status), out.toString(), err.toString());
  }

  private static synchronized Object asHost(Object host, Method method, Object[] args)
      throws Throwable {
    if (!method.getName().equals("engine")) {
      return InvocationHandler.invokeDefault(host, method, args);
    }
    String options = args[0].toString();
    if (!ENGINES.containsKey(options)) {
      ENGINES.put(options, InvocationHandler.invokeDefault(host, method, args));
    }
    Object engine = ENGINES.get(options);
    return proxy(
        method.getReturnType(),
        (self, call, arguments) -> {
          try {
            return call.getName().equals("close") ? null : call.invoke(engine, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static void answer(HttpExchange exchange, String text) throws IOException {
    try (exchange) {
      byte[] bytes = text.getBytes(UTF_8);
      exchange.sendResponseHeaders(200, bytes.length);
      exchange.getResponseBody().write(bytes);
    }
  }
}

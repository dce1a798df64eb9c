package dev.tidemark.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * A proxy between a job and its database on loopback, which can hold a load between two chunks. It
 * keeps back a chunk's first request, so the lane that waits has neither a lock nor a snapshot.
 */
public final class ChunkGate implements AutoCloseable {
  private static final String MARK = "/* tidemark chunk */";

  private record Link(Socket job, Socket database, ByteArrayOutputStream kept) {}

  private interface Work {
    void run() throws IOException;
  }

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final Set<Link> links = new HashSet<>();
  private final Set<Link> lanes = new HashSet<>();
  private final Deque<Link> waiting = new ArrayDeque<>();
  private @Nullable Pattern held;
  private int tickets;
  private int admitted;
  private int mostLanes;

  ChunkGate(int databasePort) throws IOException {
    inBackground(
        () -> {
          while (true) {
            link(listener.accept(), databasePort);
          }
        },
        () -> {});
  }

  int port() {
    return listener.getLocalPort();
  }

  /** From now on, this table's chunks pass only when they are admitted. */
  public synchronized void hold(String table) {
    held = Pattern.compile("[\"`]" + Pattern.quote(table) + "[\"`]");
    tickets = 0;
    admitted = 0;
  }

  /** Lets so many more pass, now or when they come. */
  public synchronized void admit(int chunks) {
    tickets += chunks;
    while (tickets > 0 && !waiting.isEmpty()) {
      tickets--;
      admitted++;
      pass(waiting.remove());
    }
  }

  public synchronized void open() {
    held = null;
    while (!waiting.isEmpty()) {
      pass(waiting.remove());
    }
  }

  /** How many lanes are waiting. */
  public synchronized int waiting() {
    return waiting.size();
  }

  /** The ports from which they have connected. */
  public synchronized List<Integer> waitingPorts() {
    return waiting.stream().map(link -> link.job.getPort()).toList();
  }

  /** How many of the held table's chunks have passed. */
  public synchronized int admitted() {
    return admitted;
  }

  /** The most sessions that were open at once, of those that have asked for a chunk. */
  synchronized int mostLanes() {
    return mostLanes;
  }

  /** Ends every connection, as a fault of the network does. */
  public synchronized void cut() {
    List.copyOf(links).forEach(this::end);
  }

  private synchronized void link(Socket job, int databasePort) throws IOException {
    Link link = new Link(job, new Socket(), new ByteArrayOutputStream());
    links.add(link);
    try {
      link.database.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), databasePort));
    } catch (IOException databaseIsDown) {
      end(link);
      return;
    }
    job.setTcpNoDelay(true);
    link.database.setTcpNoDelay(true);
    inBackground(
        () -> link.database.getInputStream().transferTo(job.getOutputStream()), () -> end(link));
    inBackground(
        () -> {
          byte[] bytes = new byte[1 << 16];
          for (int size; (size = job.getInputStream().read(bytes)) > 0; ) {
            if (!keeps(link, bytes, size)) {
              link.database.getOutputStream().write(bytes, 0, size);
            }
          }
        },
        () -> end(link));
  }

  private synchronized boolean keeps(Link link, byte[] bytes, int size) {
    String request = new String(bytes, 0, size, UTF_8);
    if (request.contains(MARK) && links.contains(link)) {
      lanes.add(link);
      mostLanes = Math.max(mostLanes, lanes.size());
      if (held != null && held.matcher(request).find()) {
        waiting.add(link);
      }
    }
    if (!waiting.contains(link)) {
      return false;
    }
    link.kept.write(bytes, 0, size);
    admit(0);
    return true;
  }

  private void pass(Link link) {
    try {
      link.kept.writeTo(link.database.getOutputStream());
      link.kept.reset();
    } catch (IOException e) {
      end(link);
    }
  }

  private synchronized void end(Link link) {
    links.remove(link);
    lanes.remove(link);
    waiting.remove(link);
    IOUtils.closeQuietly(link.job, link.database);
  }

  private static void inBackground(Work work, Runnable atTheEnd) {
    Thread thread =
        new Thread(
            () -> {
              try {
                work.run();
              } catch (IOException closed) {
                // That is how a connection ends.
              } finally {
                atTheEnd.run();
              }
            },
            "gate");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(listener);
    cut();
  }
}

package dev.tidemark.dialect.mysql;

import com.github.shyiko.mysql.binlog.BinaryLogClient;
import com.github.shyiko.mysql.binlog.event.Event;
import com.github.shyiko.mysql.binlog.event.EventHeaderV4;
import com.github.shyiko.mysql.binlog.event.EventType;
import com.github.shyiko.mysql.binlog.event.deserialization.EventDeserializer;
import com.github.shyiko.mysql.binlog.io.ByteArrayInputStream;
import dev.tidemark.database.DatabaseLogin;
import dev.tidemark.database.DatabaseProblem;
import java.io.EOFException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * The events of the binary log, which a thread of its own receives a little ahead. The client
 * library only connects and frames them. It decodes none, and it never connects again.
 */
final class BinlogStream implements AutoCloseable {
  /** The level lasts only as long as the logger is referred to. */
  private static final Logger LIBRARY = Logger.getLogger(BinaryLogClient.class.getPackageName());

  private static final int AHEAD_BYTES = 4 << 20;

  /** About what an event takes in the queue besides its bytes. */
  private static final int EVENT_BYTES = 150;

  private static final Duration HEARTBEAT = Duration.ofMillis(500);

  /** Without it, MariaDB sends stand-ins for its own kinds of event. */
  private static final int UNDERSTANDS_GTIDS = 4;

  private static final BinlogEvent END =
      BinlogEvent.of(new byte[BinlogEvent.HEADER_BYTES], BinlogEvent.HEADER_BYTES, 0, 0);

  private final BlockingQueue<BinlogEvent> events = new LinkedBlockingQueue<>();
  private final Semaphore room = new Semaphore(AHEAD_BYTES);
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
  private final BinlogConnection connection;
  private final BinlogFraming framing;
  private final Thread thread;

  static {
    LIBRARY.setLevel(Level.OFF);
  }

  BinlogStream(BinlogConnection connection, BinlogOffset wanted) {
    this.connection = connection;
    // The server takes no offset past 4 GB.
    BinlogOffset start =
        wanted.offset() >> Integer.SIZE == 0
            ? wanted
            : new BinlogOffset(wanted.file(), BinlogOffset.FIRST_EVENT);
    framing =
        new BinlogFraming(
            start,
            event -> {
              room.acquire(weight(event));
              events.add(event);
            });
    BinaryLogClient client = connection.client();
    client.setBinlogFilename(start.file());
    client.setBinlogPosition(start.offset());
    client.setKeepAlive(false);
    client.setHeartbeatInterval(HEARTBEAT.toMillis());
    client.setNetWriteTimeout(MySqlConnections.PATIENCE_SECONDS);
    client.setMariaDbSlaveCapability(UNDERSTANDS_GTIDS);
    client.setEventDeserializer(new Undecoded());
    client.registerLifecycleListener(new Failures());
    thread = new Thread(() -> receive(client), "binary log");
    thread.setDaemon(true);
    thread.start();
  }

  /** Passes on each event's bytes, and gives the library one that means nothing to it. */
  private final class Undecoded extends EventDeserializer {
    private final Event nothing;

    Undecoded() {
      EventHeaderV4 header = new EventHeaderV4();
      header.setEventType(EventType.UNKNOWN);
      nothing = new Event(header, null);
    }

    @Override
    public Event nextEvent(ByteArrayInputStream in) throws IOException {
      if (failure.get() != null) {
        // After any other exception, the library would go on with the next event.
        throw new EOFException();
      }
      try {
        framing.read(in);
      } catch (InterruptedException closed) {
        fail(closed);
      }
      return nothing;
    }
  }

  private final class Failures extends BinaryLogClient.AbstractLifecycleListener {
    @Override
    public void onCommunicationFailure(BinaryLogClient client, Exception cause) {
      fail(cause);
    }

    @Override
    public void onEventDeserializationFailure(BinaryLogClient client, Exception cause) {
      fail(cause);
    }
  }

  private void receive(BinaryLogClient client) {
    try {
      client.connect();
    } catch (IOException | RuntimeException | OutOfMemoryError | LinkageError e) {
      fail(e);
    } finally {
      fail(new EOFException());
      events.add(END);
    }
  }

  private void fail(Throwable cause) {
    failure.compareAndSet(null, cause);
    connection.close();
  }

  private static int weight(BinlogEvent event) {
    return Math.min(AHEAD_BYTES - EVENT_BYTES, event.body().capacity()) + EVENT_BYTES;
  }

  /** Null if none has come in time. A failure is thrown after the events that came before it. */
  @SuppressWarnings("ReferenceEquality")
  @Nullable BinlogEvent next(Duration patience) throws InterruptedException {
    BinlogEvent event = events.poll(patience.toNanos(), TimeUnit.NANOSECONDS);
    if (event == END) {
      events.add(END);
      throw new DatabaseProblem("Cannot read the database's log: " + reason(failure.get()) + ".");
    }
    if (event != null) {
      room.release(weight(event));
    }
    return event;
  }

  private static String reason(@Nullable Throwable cause) {
    if (cause == null || cause instanceof EOFException) {
      return "the connection is lost";
    }
    String said = DatabaseLogin.said(cause);
    return said.startsWith("unsupported authentication")
        ? said + ". Give the user caching_sha2_password, or in MariaDB mysql_native_password"
        : said;
  }

  BinlogOffset offsetOf(long position) {
    return framing.offsetOf(position);
  }

  @Override
  public void close() {
    fail(new EOFException());
    thread.interrupt();
  }
}

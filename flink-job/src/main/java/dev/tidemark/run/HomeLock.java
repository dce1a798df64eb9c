package dev.tidemark.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.commit.Lease;
import dev.tidemark.common.Hash;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.Lake;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** The embedded writers' locks, one a table. The system releases them however a process ends. */
final class HomeLock implements AutoCloseable {
  /** Closing any channel of a file drops the process's lock on it, so none is opened twice. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private static final int LONGEST_NAME = 250;

  private final Path folder;
  private final Map<Path, FileChannel> channels = new HashMap<>();

  HomeLock(Path home) {
    folder = home.resolve("locks");
  }

  /** Two leases with this name cannot both be alive, if their runs locked the table. */
  String name() {
    return Lease.thisHost() + ":" + folder;
  }

  /** Whether a writer has the table's lock. To find that out, it is taken for a moment. */
  static boolean isTaken(Path home, String table) {
    try (HomeLock probe = new HomeLock(home)) {
      Path file = probe.fileOf(table);
      return Files.exists(file) && probe.tryLock(file) != null;
    }
  }

  void take(String table) {
    Lake.checkWritable(folder);
    String holder = tryLock(fileOf(table));
    if (holder != null) {
      throw Lease.taken(table, holder);
    }
  }

  private Path fileOf(String table) {
    String name = URLEncoder.encode(table, UTF_8);
    return folder.resolve(
        (name.length() <= LONGEST_NAME ? name : Long.toHexString(Hash.of(table))) + ".lock");
  }

  /** Takes the lock and returns null, or says where its holder is. */
  private @Nullable String tryLock(Path file) {
    if (channels.containsKey(file)) {
      return null;
    }
    if (!HELD.add(file)) {
      return "in this process";
    }
    try {
      FileChannel channel =
          FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      channels.put(file, channel);
      return channel.tryLock() == null ? "on this machine" : null;
    } catch (IOException e) {
      HELD.remove(file);
      throw TidemarkException.failed(
          "Cannot lock " + file + ". Put --home on a file system that supports locks.", e);
    }
  }

  @Override
  public void close() {
    IOUtils.closeAllQuietly(channels.values());
    HELD.removeAll(channels.keySet());
    channels.clear();
  }
}

package dev.tidemark.stack;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Random;

/** Hands out free ports below the range from which the kernel picks those of clients. */
final class Ports {
  private static final int FIRST = 12_000;
  private static final int COUNT = 10_000;
  private static final int SEAWEEDFS_GRPC_OFFSET = 10_000;
  private static int next = new Random().nextInt(COUNT);

  private Ports() {}

  static synchronized int free() {
    for (int tried = 0; tried < COUNT; tried++) {
      int port = FIRST + next++ % COUNT;
      if (isFree(port) && isFree(port + SEAWEEDFS_GRPC_OFFSET)) {
        return port;
      }
    }
    throw new IllegalStateException("No port is free from " + FIRST + " on.");
  }

  private static boolean isFree(int port) {
    try (ServerSocket socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return socket.isBound();
    } catch (IOException taken) {
      return false;
    }
  }
}

package dev.tidemark.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** Writes changes as Debezium's PostgreSQL connector does under REPLICA IDENTITY FULL. */
final class Envelopes {
  private final byte[] keyStart;
  private final byte[] valueStart;
  private long lsn = 26_000_000;
  private long micros = 1_760_000_000_000_000L;

  Envelopes(boolean schemas) {
    keyStart = schemas ? wrapper("key") : new byte[0];
    valueStart = schemas ? wrapper("value") : new byte[0];
  }

  private static byte[] wrapper(String part) {
    try (InputStream in =
        requireNonNull(Envelopes.class.getResourceAsStream("/" + part + "-schema.json"))) {
      return ("{\"schema\":" + new String(in.readAllBytes(), UTF_8).strip() + ",\"payload\":")
          .getBytes(UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  byte[] key(String members) {
    return wrapped(keyStart, "{" + members + "}");
  }

  byte[] value(@Nullable String before, @Nullable String after) {
    long commit = lsn + 48;
    lsn += 232;
    micros += 137;
    long sent = micros + 41_000;
    return wrapped(
        valueStart,
        "{\"before\":"
            + before
            + ",\"after\":"
            + after
            + ",\"source\":{\"version\":\"3.2.2.Final\",\"connector\":\"postgresql\",\"name\":\"retail\",\"ts_ms\":"
            + micros / 1000
            + ",\"snapshot\":\"false\",\"db\":\"shop\",\"sequence\":\"[\\\""
            + commit
            + "\\\",\\\""
            + lsn
            + "\\\"]\",\"ts_us\":"
            + micros
            + ",\"ts_ns\":"
            + micros * 1000
            + ",\"schema\":\"public\",\"table\":\"online_retail\",\"txId\":"
            + lsn / 232
            + ",\"lsn\":"
            + lsn
            + ",\"xmin\":null},\"transaction\":null,\"op\":\""
            + (before == null ? "c" : after == null ? "d" : "u")
            + "\",\"ts_ms\":"
            + sent / 1000
            + ",\"ts_us\":"
            + sent
            + ",\"ts_ns\":"
            + (sent * 1000 + lsn % 1000)
            + "}");
  }

  private static byte[] wrapped(byte[] start, String payload) {
    return ArrayUtils.addAll(start, (start.length == 0 ? payload : payload + "}").getBytes(UTF_8));
  }
}

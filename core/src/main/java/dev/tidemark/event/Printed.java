package dev.tidemark.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.jspecify.annotations.Nullable;

/** A record's key and value as bytes, to be stored in a reject or sent. */
@SuppressWarnings("ArrayRecordComponent") // They are passed on, never compared.
public record Printed(byte @Nullable [] key, byte @Nullable [] value) {
  public static final Printed NOTHING = new Printed(null, null);

  /** JSON behind its schema, if it has one, as {@code JsonConverter} sends it. */
  public static byte[] behind(@Nullable String schema, String payload) {
    return (schema == null ? payload : "{\"schema\":" + schema + ",\"payload\":" + payload + "}")
        .getBytes(UTF_8);
  }
}

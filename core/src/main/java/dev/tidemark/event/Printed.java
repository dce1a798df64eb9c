package dev.tidemark.event;

import org.jspecify.annotations.Nullable;

/** A record's key and value as bytes, to be stored in a reject or sent. */
@SuppressWarnings("ArrayRecordComponent") // They are passed on, never compared.
public record Printed(byte @Nullable [] key, byte @Nullable [] value) {
  public static final Printed NOTHING = new Printed(null, null);
}

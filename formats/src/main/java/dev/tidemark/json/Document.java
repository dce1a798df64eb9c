package dev.tidemark.json;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Image;

/** A record's key or value, in JSON or in a format that can stand for it. */
public interface Document {
  /** Its values, with their type if it has a schema. Throws {@link BadRecordException}. */
  Image read();

  /** As Kafka's JsonConverter would have written it, even if it cannot be read. */
  byte[] json();
}

package dev.tidemark.avro;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteReader;
import dev.tidemark.event.TypedTape;
import dev.tidemark.json.JsonTape;
import dev.tidemark.mirror.Learned;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.jspecify.annotations.Nullable;

/** Recognises Avro in a record's key and value, and reads it. Not safe for many threads. */
public final class AvroRecords {

  private static final int REMEMBERED = 4_096;

  /** A registry's replica can lag, so its word that it lacks a schema holds only this long. */
  private static final Duration UNKNOWN_FOR = Duration.ofSeconds(2);

  private final @Nullable RegistrySettings settings;

  private final Side keys = new Side("key");
  private final Side values = new Side("value");
  private @Nullable SchemaRegistry registry;

  /** Either a reader, or the reason why there is none. */
  private record Known(@Nullable AvroReader reader, String problem, long untilNanos) {}

  /** Without a registry, a record that its headers show to be Avro gets a problem. */
  public AvroRecords(@Nullable RegistrySettings settings) {
    this.settings = settings;
  }

  /**
   * A key and a value, each if it is Avro and could be read.
   *
   * @param problem why one of them could not
   */
  public record Parts(
      @Nullable AvroReader key, @Nullable AvroReader value, @Nullable String problem) {}

  /** They are valid until the next call. */
  public Parts read(
      String topic, @Nullable ByteBuffer key, @Nullable ByteBuffer value, Headers headers) {
    AvroReader read = null;
    values.seen.clear();
    try {
      read = values.read(value, headers, topic);
      return new Parts(keys.read(key, headers, topic), read, null);
    } catch (BadRecordException e) {
      values.seen.clear();
      return new Parts(null, read, e.getMessage());
    }
  }

  /**
   * The names of those of {@link Learned#AVRO_NULL_SEEN} and {@link Learned#AVRO_DEFAULT_SEEN} that
   * the last value gives cause for.
   */
  public Set<String> seen() {
    return values.seen;
  }

  private final class Side {
    private final Set<String> seen = new HashSet<>();
    private final TypedTape tape = AvroReader.newTape();
    private final String name;
    private final String confluentId;
    private final String globalId;
    private final String contentId;
    private final Map<SchemaId, Known> known = new HashMap<>();

    Side(String name) {
      this.name = name;
      confluentId = "__" + name + "_schema_id";
      globalId = "apicurio." + name + ".globalId";
      contentId = "apicurio." + name + ".contentId";
    }

    @Nullable AvroReader read(@Nullable ByteBuffer bytes, Headers headers, String topic) {
      if (bytes == null) {
        return null;
      }
      int from = bytes.position();
      SchemaId id = inHeaders(headers, topic);
      if (id == null && settings != null) {
        id = SchemaId.framed(bytes, topic);
        from += id == null ? 0 : id.framedBytes();
      }
      // The converters for JSON set the same headers.
      if (id == null
          || (from == bytes.position()
              && bytes.remaining() > 1
              && bytes.getShort(from) == ('{' << 8 | '"')
              && isJson(bytes))) {
        return null;
      }
      return reader(id)
          .of(
              new ByteReader(
                  bytes.array(), bytes.arrayOffset() + from, bytes.arrayOffset() + bytes.limit()));
    }

    private @Nullable SchemaId inHeaders(Headers headers, String topic) {
      byte[] id = value(headers.lastHeader(globalId));
      if (id != null) {
        return SchemaId.plain(SchemaId.Kind.GLOBAL, id);
      }
      id = value(headers.lastHeader(contentId));
      if (id != null) {
        return SchemaId.plain(SchemaId.Kind.CONTENT, id);
      }
      id = value(headers.lastHeader(confluentId));
      return id == null ? null : SchemaId.framed(ByteBuffer.wrap(id), topic);
    }

    private AvroReader reader(SchemaId id) {
      Known found = known.get(id);
      if (found == null || (found.reader() == null && System.nanoTime() > found.untilNanos())) {
        if (known.size() == REMEMBERED) {
          known.clear();
        }
        found = fetch(id, this);
        known.put(id, found);
      }
      if (found.reader() == null) {
        throw new BadRecordException(found.problem());
      }
      return found.reader();
    }
  }

  private static boolean isJson(ByteBuffer bytes) {
    try {
      new JsonTape().parse(bytes, 0);
      return true;
    } catch (BadRecordException e) {
      return false;
    }
  }

  private static byte @Nullable [] value(@Nullable Header header) {
    return header == null ? null : header.value();
  }

  private Known fetch(SchemaId id, Side side) {
    if (settings == null) {
      throw new BadRecordException(
          "The record is Avro, as its headers show. Name its registry with --schema-registry.");
    }
    registry = registry == null ? new SchemaRegistry(settings) : registry;
    try {
      return new Known(new AvroReader(registry.schema(id, side.name), side.tape, side.seen), "", 0);
    } catch (BadRecordException e) {
      return new Known(
          null, String.valueOf(e.getMessage()), System.nanoTime() + UNKNOWN_FOR.toNanos());
    }
  }
}

package dev.tidemark.debezium;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Image;
import dev.tidemark.event.Printed;
import dev.tidemark.event.TypedTape;
import io.debezium.data.Envelope.Operation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes the Kafka key that an event would have had. */
public final class EventKeys {
  private final DebeziumEvent event = new DebeziumEvent();
  private final TypedTape tape = new TypedTape();

  /** A JSON object of the key's columns, or null if the event does not hold them all. */
  public byte @Nullable [] of(byte @Nullable [] value, List<String> key) {
    try {
      if (event.of(new Printed(null, value)).read() == null || event.read() == Operation.MESSAGE) {
        return null;
      }
    } catch (BadRecordException e) {
      return null;
    }
    Image after = event.after();
    Image row = after.tape().isNull(after.object()) ? event.before() : after;
    int object = tape.clear().beginObject();
    key.forEach(column -> tape.name(column).copy(row.tape(), row.member(column)));
    tape.close(object);
    return key.stream().map(row::member).anyMatch(row.tape()::isNull) ? null : tape.json(object);
  }
}

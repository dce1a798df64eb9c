package dev.tidemark.decode;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Json;
import dev.tidemark.decode.Evolution.Image;
import dev.tidemark.decode.json.JsonTape;
import io.debezium.data.Envelope.Operation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.LoggerFactory;

/** Collects the names of the fields that records have, whether or not a table could take them. */
public final class SentFields {
  private final Event event = new Event();
  private final Set<String> names = new TreeSet<>();

  public void add(RawRecord record) {
    ByteBuffer value = record.valueView();
    try {
      if (value != null
          && record.problem() == null
          && event.parse(value)
          && event.operation != Operation.MESSAGE) {
        add(event.before);
        add(event.after);
      }
    } catch (BadRecordException | IOException e) {
      LoggerFactory.getLogger(SentFields.class).debug("{} shows no fields", record.place());
    }
  }

  private void add(int image) throws IOException {
    if (event.json.kind(image) == JsonTape.OBJECT) {
      new Image(event.json, image, event.rowType, event.flattened, false)
          .fields()
          .forEach(field -> names.add(field.name()));
    } else if (event.json.kind(image) == JsonTape.STRING) {
      // MongoDB's documents come as JSON in a string.
      Json.MAPPER.readTree(event.json.text(image)).fieldNames().forEachRemaining(names::add);
    }
  }

  public Set<String> names() {
    return names;
  }
}

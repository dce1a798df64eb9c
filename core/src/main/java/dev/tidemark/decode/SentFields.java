package dev.tidemark.decode;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Json;
import dev.tidemark.event.Image;
import dev.tidemark.event.ValueTape;
import io.debezium.data.Envelope.Operation;
import java.io.IOException;
import java.util.Set;
import java.util.TreeSet;
import org.slf4j.LoggerFactory;

/** Collects the names of the fields that records have, whether or not a table could take them. */
public final class SentFields {
  private final Set<String> names = new TreeSet<>();

  public void add(RawRecord record) {
    try {
      Operation operation = record.problem() == null ? record.event().read() : null;
      if (operation != null && operation != Operation.MESSAGE) {
        add(record.event().before());
        add(record.event().after());
      }
    } catch (BadRecordException | IOException e) {
      LoggerFactory.getLogger(SentFields.class).debug("{} shows no fields", record.place());
    }
  }

  private void add(Image image) throws IOException {
    if (image.isRow()) {
      names.addAll(image.fieldNames());
    } else if (image.tape().kind(image.object()) == ValueTape.STRING) {
      // MongoDB's documents come as JSON in a string.
      Json.MAPPER
          .readTree(image.tape().text(image.object()))
          .fieldNames()
          .forEachRemaining(names::add);
    }
  }

  public Set<String> names() {
    return names;
  }
}

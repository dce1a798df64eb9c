package dev.tidemark.debezium;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.json.JsonTape;
import dev.tidemark.json.MemberNames;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A record's Kafka key. One that is not a JSON object is treated as absent. */
final class KafkaKey {
  private final Document document = new Document();
  private List<String> names = List.of();
  private MemberNames finder = new MemberNames(names);
  private int[] values = new int[0];
  private boolean present;

  /** Returns the key's field names: the very same list for as long as they stay the same. */
  List<String> parse(@Nullable ByteBuffer bytes) {
    present = false;
    try {
      if (bytes != null) {
        document.parse(bytes);
        present = document.json.kind(document.payload()) == JsonTape.OBJECT;
      }
      if (present
          && (finder.find(document.json, document.payload(), values) > 0
              || document.json.size(document.payload()) != values.length)) {
        names = image().fields().stream().map(SourceType.Field::name).toList();
        finder = new MemberNames(names);
        values = new int[names.size()];
      }
    } catch (BadRecordException e) {
      present = false;
    }
    return present ? names : List.of();
  }

  boolean isPresent() {
    return present;
  }

  Evolution.Image image() {
    return new Evolution.Image(document.json, document.payload(), document.type(), false, false);
  }
}

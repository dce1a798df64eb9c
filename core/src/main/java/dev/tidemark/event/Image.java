package dev.tidemark.event;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.Limits;
import java.util.ArrayList;
import java.util.List;

/**
 * A row or a key: a value on a tape, and its type.
 *
 * @param type {@link SourceType#BARE} without a schema. Rows of one shape should share an instance.
 * @param flattened whether a transformation may have added fields that are no columns
 * @param hinted the types were inferred from a file, so the table's own come first
 */
public record Image(
    ValueTape tape, int object, SourceType type, boolean flattened, boolean hinted) {
  public static final Image NONE = new Image(new TypedTape(), ValueTape.MISSING, SourceType.BARE);

  public Image(ValueTape tape, int object, SourceType type) {
    this(tape, object, type, false, false);
  }

  /** Whether a flattened event's field of this name was added by the transformation. */
  public static boolean isMetadata(String name) {
    return name.startsWith("__") && !isRoutingField(name);
  }

  /** The field that Debezium adds to the key when it routes several tables to one topic. */
  public static boolean isRoutingField(String name) {
    return name.startsWith("__dbz__");
  }

  public boolean isRow() {
    return tape.kind(object) == ValueTape.OBJECT;
  }

  public boolean isTyped() {
    return !type.fields().isEmpty();
  }

  /** The value of a field, or {@link ValueTape#MISSING}. */
  public int member(String name) {
    return tape.member(object, name);
  }

  /** The fields that can be columns. */
  public List<SourceType.Field> fields() {
    List<SourceType.Field> fields = new ArrayList<>(type.fields());
    if (!isTyped() && isRow()) {
      if (tape.size(object) > Limits.COLUMNS) {
        throw new BadRecordException(
            "The row has more than the limit of " + Limits.COLUMNS + " columns.");
      }
      tape.names(object).forEach(name -> fields.add(new SourceType.Field(name, SourceType.BARE)));
    }
    fields.removeIf(field -> field.name().isBlank() || (flattened && isMetadata(field.name())));
    return fields.stream().distinct().toList();
  }

  public List<String> fieldNames() {
    return fields().stream().map(SourceType.Field::name).toList();
  }

  public byte[] json() {
    return tape.json(object);
  }

  public String jsonText() {
    return new String(json(), UTF_8);
  }
}

package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.Json;
import dev.tidemark.event.ValueTape;
import dev.tidemark.table.TableSpec;
import io.debezium.relational.RelationalDatabaseConnectorConfig;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Recognises what Debezium sends, in each type, for a large value that an update left alone. */
final class Placeholders implements RowBinding.Unchanged {
  private final byte[] bytes;
  private final byte[] text;
  private final byte[] uuid;
  private final List<byte[]> strings;
  private final @Nullable Placeholders usual;

  /** Debezium's default counts beside the given one, since a topic may hold both. */
  Placeholders(@Nullable String setting) {
    usual = setting == null ? null : new Placeholders(null);
    bytes =
        TableSpec.placeholderBytes(
            setting == null
                ? RelationalDatabaseConnectorConfig.DEFAULT_UNAVAILABLE_VALUE_PLACEHOLDER
                : setting);
    String decoded = new String(bytes, UTF_8);
    text = decoded.getBytes(UTF_8);
    uuid = UUID.nameUUIDFromBytes(bytes).toString().getBytes(UTF_8);
    strings =
        Stream.of(
                decoded,
                // Only PostgreSQL's connector decodes hex:, and the others take it as it stands.
                Objects.requireNonNullElse(setting, decoded),
                Base64.getEncoder().encodeToString(bytes),
                Base64.getUrlEncoder().encodeToString(bytes),
                HexFormat.of().formatHex(bytes),
                Json.write(Map.of(decoded, decoded)))
            .distinct()
            .map(each -> each.getBytes(UTF_8))
            .toList();
  }

  @Override
  public boolean matches(ValueTape tape, int value) {
    return isOwn(tape, value) || (usual != null && usual.matches(tape, value));
  }

  private boolean isOwn(ValueTape tape, int value) {
    int first = tape.first(value);
    return switch (tape.kind(value)) {
      case ValueTape.STRING -> tape.length(value) >= bytes.length && isString(tape, value);
      case ValueTape.ARRAY ->
          (tape.size(value) == 1 && (isString(tape, first) || tape.is(first, uuid)))
              || isByteList(tape, value);
      case ValueTape.OBJECT ->
          (tape.size(value) == 1 && tape.is(first, text))
              || isString(tape, tape.member(value, "value"));
      default -> false;
    };
  }

  private boolean isString(ValueTape tape, int value) {
    for (byte[] placeholder : strings) {
      if (tape.is(value, placeholder)) {
        return true;
      }
    }
    return false;
  }

  private boolean isByteList(ValueTape tape, int list) {
    int element = tape.first(list);
    for (byte expected : bytes) {
      if (element == tape.next(list)
          || !tape.isNumber(element)
          || tape.toDouble(element) != expected) {
        return false;
      }
      element = tape.next(element);
    }
    return element == tape.next(list);
  }
}

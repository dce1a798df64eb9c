package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.common.BadRecordException;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/** What a JSON object in a file is, judged by its members alone. */
enum JsonShape {
  /** A Debezium event's value: an envelope or a flattened row, with or without its schema. */
  EVENT,
  /** A Kafka record's key and value. */
  KEYED,
  /** An object whose members are all events, or arrays of them. */
  WRAPPER,
  /** A key and value among events, a plain row otherwise. */
  KEYED_OR_ROW,
  /** A heartbeat or the like among events, a plain row otherwise. */
  EVENT_OR_ROW,
  ROW;

  private static final Set<String> ENVELOPE =
      Set.of(
          "before", "after", "source", "op", "ts_ms", "ts_us", "ts_ns", "transaction", "message");
  private static final Set<String> TRANSACTION =
      Set.of("status", "id", "event_count", "data_collections", "ts_ms");
  private static final Set<String> RECORD =
      Set.of(
          "key",
          "value",
          "reason",
          "topic",
          "partition",
          "offset",
          "file",
          "line",
          "timestamp",
          "headers");
  private static final Set<String> SCHEMA_WRAPPER = Set.of("schema", "payload");

  /** Names that other tools than Debezium give to plain rows. */
  private static final Pattern NOT_DEBEZIUM = Pattern.compile("__(v|typename|.*__)");

  /** Judges an object. A column of the key at its top speaks for a plain row. */
  static JsonShape of(JsonMembers object, List<String> key) {
    if (isEvent(object, key)) {
      return EVENT;
    }
    JsonMembers.Member value = object.get("value");
    if (value != null) {
      JsonShape keyed = keyed(object, value, key);
      if (keyed != ROW) {
        return keyed;
      }
    }
    if (isWrapper(object, key)) {
      return WRAPPER;
    }
    boolean notice =
        (object.hasOnly(ENVELOPE) && !object.has("before") && !object.has("after"))
            || (object.has("event_count") && object.hasOnly(TRANSACTION))
            || (object.hasObject("source") && object.has("ddl"));
    return notice ? EVENT_OR_ROW : ROW;
  }

  static boolean holdsAny(JsonMembers object, List<String> names) {
    return object.all().stream().anyMatch(member -> Names.find(member.name(), names) != null);
  }

  private static JsonShape keyed(JsonMembers object, JsonMembers.Member value, List<String> key) {
    JsonMembers.Member recordKey = object.get("key");
    boolean onlyRecord = object.hasOnly(RECORD);
    if (recordKey != null && onlyRecord) {
      boolean exported = object.has("reason") && (object.has("offset") || object.has("line"));
      if (exported || recordKey.isObject() || (recordKey.isNull() && value.isObject())) {
        return KEYED;
      }
    }
    if (value.isObject()
        && (onlyRecord || (recordKey != null && !holdsAny(object, key)))
        && isEvent(object.inside(value), key)) {
      return KEYED;
    }
    if (recordKey == null || !onlyRecord) {
      return ROW;
    }
    if (value.isString() && value.text().startsWith("{") && holdsEvent(value.text(), key)) {
      return KEYED;
    }
    return KEYED_OR_ROW;
  }

  private static boolean holdsEvent(String text, List<String> key) {
    try {
      return isEvent(JsonMembers.of(text.getBytes(UTF_8)), key);
    } catch (BadRecordException e) {
      return false;
    }
  }

  private static boolean isEvent(JsonMembers object, List<String> key) {
    JsonMembers.Member payload = object.get("payload");
    if (payload != null && object.hasOnly(SCHEMA_WRAPPER)) {
      JsonMembers.Member schema = object.get("schema");
      return schema == null
          ? payload.isObject() && isEvent(object.inside(payload), key)
          : schema.isObject() || schema.isNull();
    }
    for (JsonMembers.Member member : object.all()) {
      if (member.name().startsWith("__") && !NOT_DEBEZIUM.matcher(member.name()).matches()) {
        return true;
      }
    }
    JsonMembers.Member transformed = object.get("_cdc");
    if (object.has("iodebeziumop")
        || (transformed != null
            && transformed.isObject()
            && object.inside(transformed).has("op")
            && object.inside(transformed).has("target"))) {
      return true;
    }
    boolean image = object.hasObject("before") || object.hasObject("after");
    if (object.hasOnly(ENVELOPE)) {
      JsonMembers.Member after = object.get("after");
      return image
          || (object.has("op")
              && (object.hasObject("source") || (after != null && after.isNull())));
    }
    if (image && object.has("op") && object.hasObject("source")) {
      return true;
    }
    return image && (object.has("op") || object.hasObject("source")) && !holdsAny(object, key);
  }

  private static boolean isWrapper(JsonMembers object, List<String> key) {
    if (object.all().isEmpty()
        || !object.all().stream().allMatch(member -> member.token().isStructStart())) {
      return false;
    }
    for (JsonMembers.Member member : object.all()) {
      JsonMembers inner = object.inside(member);
      boolean events =
          member.isObject()
              ? isRecord(inner, key)
              : !inner.all().isEmpty()
                  && inner.all().stream()
                      .allMatch(item -> item.isObject() && isRecord(inner.inside(item), key));
      if (!events) {
        return false;
      }
    }
    return true;
  }

  private static boolean isRecord(JsonMembers object, List<String> key) {
    JsonShape shape = of(object, key);
    return shape == EVENT || shape == KEYED;
  }
}

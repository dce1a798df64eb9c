package dev.tidemark.mirror;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.tidemark.change.Version;
import dev.tidemark.common.Json;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * How the values of one type are spelled in a table property.
 *
 * @param unset the spelling of the value that a missing property stands for
 */
record Codec<T>(Function<String, T> parse, Function<T, String> print, String unset) {
  static final Codec<String> TEXT = new Codec<>(text -> text, text -> text, "");
  static final Codec<Boolean> FLAG = new Codec<>(Boolean::valueOf, String::valueOf, "false");
  static final Codec<Long> NUMBER = number(0);
  static final Codec<Instant> TIME =
      new Codec<>(Instant::parse, Instant::toString, Instant.EPOCH.toString());
  static final Codec<Version> VERSION =
      new Codec<>(
          text -> Version.of(Base64.getDecoder().decode(text)),
          version -> Base64.getEncoder().encodeToString(version.toBytes()),
          Base64.getEncoder().encodeToString(Version.UNKNOWN.toBytes()));
  static final Codec<List<String>> TEXTS = list(String[].class);

  /** A JSON object of whole numbers. */
  static final Codec<Map<String, Long>> NUMBERS =
      new Codec<>(
          text ->
              Json.MAPPER.convertValue(
                  Json.read(text, Object.class), new TypeReference<TreeMap<String, Long>>() {}),
          Json::write,
          "{}");

  static Codec<Long> number(long unset) {
    return new Codec<>(Long::valueOf, String::valueOf, Long.toString(unset));
  }

  /** A JSON array. */
  static <T> Codec<List<T>> list(Class<T[]> type) {
    return new Codec<>(text -> List.of(Json.read(text, type)), Json::write, "[]");
  }

  /** A constant's name, in small letters and with hyphens. */
  static <T extends Enum<T>> Codec<T> oneOf(T unset) {
    return new Codec<>(
        text ->
            Enum.valueOf(
                unset.getDeclaringClass(), text.toUpperCase(Locale.ROOT).replace('-', '_')),
        value -> value.name().toLowerCase(Locale.ROOT).replace('_', '-'),
        unset.name());
  }
}

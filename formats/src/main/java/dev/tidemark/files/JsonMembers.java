package dev.tidemark.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.ByteWriter;
import dev.tidemark.common.Limits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The members of one JSON object or array, each as a range of the original bytes. */
final class JsonMembers {
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .disable(JsonFactory.Feature.CHARSET_DETECTION)
          .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
          // Python writes a bare NaN.
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  // The wrappers of a file are no part of the record.
                  .maxNestingDepth(Limits.NESTING + 2)
                  .maxNumberLength(Limits.NUMBER_CHARACTERS)
                  .maxStringLength(Limits.RECORD_BYTES)
                  .maxTokenCount(2L * Limits.JSON_VALUES)
                  .build())
          .build();

  /** A member. The name is empty in an array, and the text is a string's or else empty. */
  record Member(String name, JsonToken token, int start, int end, String text) {
    boolean isObject() {
      return token == JsonToken.START_OBJECT;
    }

    boolean isNull() {
      return token == JsonToken.VALUE_NULL;
    }

    boolean isString() {
      return token == JsonToken.VALUE_STRING;
    }
  }

  private final byte[] bytes;
  private final List<Member> members;

  private JsonMembers(byte[] bytes, List<Member> members) {
    this.bytes = bytes;
    this.members = members;
  }

  static JsonMembers of(byte[] bytes) {
    List<Member> members = new ArrayList<>();
    try (JsonParser parser = JSON.createParser(bytes)) {
      JsonToken token = parser.nextToken();
      if (token == null || !token.isStructStart()) {
        throw new BadRecordException("The text is not a JSON object or array.");
      }
      boolean inArray = token == JsonToken.START_ARRAY;
      for (token = parser.nextToken();
          token != null && !token.isStructEnd();
          token = parser.nextToken()) {
        if (token != JsonToken.FIELD_NAME) {
          String name = inArray ? "" : parser.currentName();
          int start = (int) parser.currentTokenLocation().getByteOffset();
          String text = token == JsonToken.VALUE_STRING ? parser.getText() : "";
          parser.skipChildren();
          int end = (int) parser.currentLocation().getByteOffset();
          members.add(new Member(name, token, start, end, text));
        }
      }
      if (parser.nextToken() != null) {
        throw new BadRecordException("The record is not valid JSON: text follows its end.");
      }
      return new JsonMembers(bytes, members);
    } catch (StreamConstraintsException e) {
      throw new BadRecordException(
          "The record is past a limit: "
              + Limits.NESTING
              + " levels of nesting, "
              + Limits.JSON_VALUES
              + " values, or the length of a number or name.");
    } catch (IOException e) {
      // The parser's own message would quote the text.
      long at =
          e instanceof JsonProcessingException json && json.getLocation() != null
              ? json.getLocation().getByteOffset()
              : -1;
      throw new BadRecordException(
          "The record is not valid JSON" + (at < 0 ? "." : " near byte " + at + "."));
    }
  }

  List<Member> all() {
    return members;
  }

  @Nullable Member get(String name) {
    for (Member member : members) {
      if (member.name().equals(name)) {
        return member;
      }
    }
    return null;
  }

  boolean has(String name) {
    return get(name) != null;
  }

  boolean hasObject(String name) {
    Member member = get(name);
    return member != null && member.isObject();
  }

  boolean hasOnly(Set<String> names) {
    return members.stream().allMatch(member -> names.contains(member.name()));
  }

  byte[] bytes(Member member) {
    return Arrays.copyOfRange(bytes, member.start(), member.end());
  }

  /** The members of a member that is an object or an array. */
  JsonMembers inside(Member member) {
    return of(bytes(member));
  }

  /** How many line ends lie between two offsets. */
  int lineEnds(int from, int to) {
    int count = 0;
    for (int i = from; i < to; i++) {
      count += bytes[i] == '\n' || (bytes[i] == '\r' && bytes[i + 1] != '\n') ? 1 : 0;
    }
    return count;
  }

  Cell cell(Member member) {
    return switch (member.token()) {
      case VALUE_NULL -> Cell.NULL;
      case VALUE_STRING -> new Cell(Cell.Kind.STRING, member.text());
      case VALUE_TRUE, VALUE_FALSE -> new Cell(Cell.Kind.BOOLEAN, compact(member));
      case START_OBJECT, START_ARRAY -> new Cell(Cell.Kind.NESTED, compact(member));
      default -> new Cell(Cell.Kind.NUMBER, compact(member));
    };
  }

  private String compact(Member member) {
    return new String(withoutLayout(bytes(member)), UTF_8);
  }

  /** JSON with no space between its tokens, so that a file's layout does not show. */
  static byte[] withoutLayout(byte[] json) {
    ByteWriter kept = new ByteWriter(json.length + 1);
    boolean quoted = false;
    boolean escaped = false;
    for (byte next : json) {
      quoted ^= next == '"' && !escaped;
      escaped = next == '\\' && !escaped;
      if (quoted || !Character.isWhitespace(next)) {
        kept.writeByte(next);
      }
    }
    return kept.toBytes();
  }
}

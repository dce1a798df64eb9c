package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.Version;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.decode.Evolution.Image;
import dev.tidemark.table.Erasures;
import dev.tidemark.table.Erasures.Group;
import dev.tidemark.table.Erasures.Mark;
import dev.tidemark.table.TableRules;
import io.debezium.data.Envelope.Operation;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.iceberg.relocated.com.google.common.collect.Lists;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Tells which unusable records are about erased rows. Where a record does not show the columns that
 * identify a row, each of its words is tried. In doubt a record matches.
 */
public final class ErasedRecords {
  public static final String REASON =
      "The record is about an erased row, or may be, so its bytes were not kept.";

  private static final int MOST_GUESSES = 50_000;
  private static final Pattern QUOTED = Pattern.compile("\"((?:[^\"\\\\]++|\\\\.)*+)\"");
  private static final List<Pattern> SEPARATORS =
      Stream.of("[\"\\\\]", "[,;|\\t\\r\\n\"\\\\{}\\[\\]:=]", "[,;|\\t\\r\\n]", "[^\\p{L}\\p{N}]")
          .map(Pattern::compile)
          .toList();
  private static final Set<Type.TypeID> SPELLED =
      Set.of(Type.TypeID.STRING, Type.TypeID.INTEGER, Type.TypeID.LONG);

  private final Erasures erasures;
  private final ImageDigests digests;
  private final Event event = new Event();
  private final KafkaKey kafkaKey = new KafkaKey();
  private boolean parsed;

  public ErasedRecords(Erasures erasures, TableRules rules) {
    this.erasures = erasures;
    this.digests = new ImageDigests(rules);
  }

  public boolean matches(byte @Nullable [] key, byte @Nullable [] value) {
    if (key == null && value == null) {
      return false;
    }
    List<Image> images = imagesOf(key, value);
    for (Group group : erasures.groups()) {
      long[] shown = digestsOf(group, images).toArray();
      if (shown.length > 0
          ? LongStream.of(shown).anyMatch(group.marks()::containsKey)
          : hasWords(group, key, value)) {
        return true;
      }
    }
    return false;
  }

  /**
   * For a record that surely is about a row with this key, a mark with the record's own version. It
   * may be newer than the stored row, and become usable later.
   */
  public List<Mark> marksOf(List<NestedField> identity, byte @Nullable [] key, byte[] value) {
    List<Image> images = imagesOf(key, value);
    try {
      RawRecord nowhere =
          new RawRecord(new Origin("", 0, "", 0, false, false), -1, -1, 0, null, null, null);
      Version version =
          parsed ? event.clocks.version(event.operation == Operation.READ, nowhere, 0) : null;
      if (version == null
          || event.clocks.isPlainRow()
          || (!version.hasPosition() && version.sourceMicros() == 0)) {
        return List.of();
      }
      return erasures.groups().stream()
          .filter(group -> group.identity().equals(identity))
          .flatMap(group -> digestsOf(group, images).filter(group.marks()::containsKey).boxed())
          .distinct()
          .map(digest -> Mark.of(identity, digest, version.erased()))
          .toList();
    } catch (BadRecordException unreadableClocks) {
      return List.of();
    }
  }

  private LongStream digestsOf(Group group, List<Image> images) {
    return images.stream().flatMapToLong(image -> digests.of(group.identity(), image).stream());
  }

  private List<Image> imagesOf(byte @Nullable [] key, byte @Nullable [] value) {
    List<Image> images = new ArrayList<>();
    if (!kafkaKey.parse(RawRecord.view(key)).isEmpty()) {
      images.add(kafkaKey.image());
    }
    try {
      parsed =
          value != null
              && event.parse(ByteBuffer.wrap(value))
              && event.operation != Operation.MESSAGE;
    } catch (BadRecordException e) {
      parsed = false;
    }
    for (int image : parsed ? List.of(event.before, event.after) : List.<Integer>of()) {
      images.add(new Image(event.json, image, event.rowType, event.flattened, false));
    }
    return images;
  }

  private boolean hasWords(Group group, byte @Nullable [] key, byte @Nullable [] value) {
    // Avro that could not be read has no words.
    if (value != null && value.length > 0 && value[0] >= 0 && value[0] < '\t') {
      return true;
    }
    Set<String> words = wordsOf(key);
    words.addAll(wordsOf(value));
    if (Math.pow(words.size(), group.identity().size()) > MOST_GUESSES) {
      return true;
    }
    List<List<byte[]>> guesses = new ArrayList<>();
    for (NestedField column : group.identity()) {
      if (!SPELLED.contains(column.type().typeId()) || ColumnType.of(column).form().isHex()) {
        return true;
      }
      List<byte[]> values = new ArrayList<>();
      for (String word : words) {
        byte[] guess = digests.ofText(column, word);
        if (guess == null) {
          return true;
        }
        values.add(guess);
      }
      guesses.add(values);
    }
    return Lists.cartesianProduct(guesses).stream()
        .anyMatch(values -> group.marks().containsKey(Erasures.digest(values)));
  }

  private static Set<String> wordsOf(byte @Nullable [] bytes) {
    String text = bytes == null ? "" : new String(bytes, UTF_8);
    Set<String> words = new HashSet<>();
    SEPARATORS.forEach(marks -> marks.splitAsStream(text).map(String::strip).forEach(words::add));
    QUOTED.matcher(text).results().forEach(found -> words.add(unescaped(found.group(1))));
    words.remove("");
    return words;
  }

  private static String unescaped(String text) {
    try {
      return StringEscapeUtils.unescapeJson(text);
    } catch (IllegalArgumentException brokenEscape) {
      return text;
    }
  }
}

package dev.tidemark.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.tidemark.change.ColumnType;
import dev.tidemark.change.Version;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Event;
import dev.tidemark.event.Event.Trait;
import dev.tidemark.event.Image;
import dev.tidemark.event.Printed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.Erasures;
import dev.tidemark.table.Erasures.Group;
import dev.tidemark.table.Erasures.Mark;
import io.debezium.data.Envelope.Operation;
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
  private final KafkaKey kafkaKey = new KafkaKey();

  public ErasedRecords(Erasures erasures, Mirror mirror) {
    this.erasures = erasures;
    this.digests = new ImageDigests(mirror);
  }

  public boolean matches(Event event) {
    Printed bytes = event.print();
    if (bytes.key() == null && bytes.value() == null) {
      return false;
    }
    List<Image> images = imagesOf(event);
    for (Group group : erasures.groups()) {
      long[] shown = digestsOf(group, images).toArray();
      if (shown.length > 0
          ? LongStream.of(shown).anyMatch(group.marks()::containsKey)
          : hasWords(group, bytes.key(), bytes.value())) {
        return true;
      }
    }
    return false;
  }

  /**
   * For a record that surely is about a row with this key, a mark with the record's own version. It
   * may be newer than the stored row, and become usable later.
   */
  public List<Mark> marksOf(List<NestedField> identity, Event event) {
    List<Image> images = imagesOf(event);
    try {
      Version version =
          isChange(event)
              ? event.clocks().version(event.read() == Operation.READ, 0, -1, 0, 0)
              : null;
      if (version == null
          || event.has(Trait.PLAIN_ROW)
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

  private List<Image> imagesOf(Event event) {
    List<Image> images = new ArrayList<>();
    if (kafkaKey.fieldsOf(event.key()) != null) {
      images.add(requireNonNull(event.key()));
    }
    if (isChange(event)) {
      images.addAll(List.of(event.before(), event.after()));
    }
    return images;
  }

  private static boolean isChange(Event event) {
    try {
      return event.read() != null && event.read() != Operation.MESSAGE;
    } catch (BadRecordException e) {
      return false;
    }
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

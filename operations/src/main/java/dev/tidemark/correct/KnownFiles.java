package dev.tidemark.correct;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.commit.EarlierFiles;
import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.files.RowRules;
import dev.tidemark.kafka.Records;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.mirror.Chosen;
import dev.tidemark.mirror.Learned;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.mirror.MirrorEdit;
import dev.tidemark.mirror.Property;
import dev.tidemark.table.TableOpener;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.commons.lang3.ObjectUtils;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * The files that a table has had, each with the time that dates its changes. One that comes again
 * keeps that time, and so changes nothing.
 */
public final class KnownFiles {
  private final Function<List<String>, List<Instant>> earlier;
  private Mirror known;
  private Instant last = Instant.EPOCH;
  private boolean unversioned;

  /** Of the table of this name, as it was loaded. */
  public KnownFiles(TableOpener lake, String name, @Nullable Table table) {
    known = Mirror.of(table);
    earlier = names -> table == null ? List.of() : EarlierFiles.timesOf(lake, name, table, names);
  }

  /** Takes every file as new. */
  public KnownFiles() {
    known = Mirror.NONE;
    earlier = names -> List.of();
  }

  /**
   * The table properties that remember a file: by its rows, and by its bytes, in case its columns
   * get other types. A last one remembers its version column.
   */
  public static Map<String, String> properties(ChangeFile file, Instant stamp) {
    Map<String, String> properties = new LinkedHashMap<>();
    Stream.concat(
            names(file).stream().limit(file.oneSheet() ? 1 : 2),
            Stream.ofNullable(file.rules().versionColumn())
                .map(column -> Learned.VERSION_COLUMN.of(URLEncoder.encode(column, UTF_8))))
        .forEach(name -> properties.putAll(MirrorEdit.of(name, stamp).values()));
    return properties;
  }

  private static List<Property<Instant>> names(ChangeFile file) {
    return List.of(
        Learned.FILE_ROWS.of(file.fingerprint()),
        Learned.FILE_BYTES.of(file.sha256().substring(0, 32)));
  }

  /** Adds the files that were published to a topic, and that the table has not come to yet. */
  public void addUnread(Topics topics, TopicLayout topic, @Nullable Table table) {
    TopicPosition read = Ledger.of(table).topics().get(topic.name());
    Map<Integer, Long> offsets =
        read == null || !read.id().equals(topic.id()) ? Map.of() : read.offsets();
    for (Map.Entry<Integer, Long> end : topics.stableEnds(topic).entrySet()) {
      int partition = end.getKey();
      long from = Math.max(topic.start(partition), offsets.getOrDefault(partition, 0L));
      topics.read(topic.name(), partition, from, end.getValue(), this::addFrom);
    }
  }

  private void addFrom(ConsumerRecord<byte[], byte[]> record) {
    Records.filesEndedBy(record)
        .forEach(
            (name, time) -> {
              Instant latest = ObjectUtils.max(Instant.parse(time), known.get(Learned.time(name)));
              known = known.after(MirrorEdit.of(Learned.time(name), latest));
            });
    unversioned =
        unversioned
            || (record.value() != null && !RowRules.datesEvent(new String(record.value(), UTF_8)));
  }

  /** Whether the table has yet to read a change that no version column dates. */
  public boolean hasUnreadWithoutVersion() {
    return unversioned;
  }

  /**
   * The present name of the column that last ordered a file, and then its former ones. Empty if
   * there is none, or if it was dropped.
   */
  public static List<String> versionNames(Mirror mirror) {
    return mirror.all(Learned.VERSION_COLUMN).entrySet().stream()
        .max(Map.Entry.comparingByValue())
        .map(last -> mirror.columnOf(URLDecoder.decode(last.getKey(), UTF_8), List.of()))
        .filter(name -> !mirror.has(Chosen.DROPPED.of(name)))
        .map(
            name ->
                Stream.concat(
                        Stream.of(name),
                        mirror.members(Chosen.RENAMED).stream()
                            .filter(former -> mirror.columnOf(former, List.of()).equals(name)))
                    .toList())
        .orElse(List.of());
  }

  /** As above, counting the files that were added here too. */
  public List<String> versionNames() {
    return versionNames(known);
  }

  /** Null if the file is new. */
  public @Nullable Instant stampOf(ChangeFile file) {
    List<Property<Instant>> names = names(file);
    return Stream.concat(
            names.stream().filter(known::has).map(known::get),
            earlier.apply(names.stream().map(Property::name).toList()).stream())
        .max(Comparator.naturalOrder())
        .orElse(null);
  }

  /**
   * Takes the file as new. Its time is in whole microseconds and after the last one's, so that its
   * rows win.
   */
  public Instant add(ChangeFile file) {
    last =
        ObjectUtils.max(
            Instant.now().truncatedTo(ChronoUnit.MICROS), last.plus(1, ChronoUnit.MICROS));
    known = known.after(MirrorEdit.of(properties(file, last)));
    return last;
  }
}

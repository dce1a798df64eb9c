package dev.tidemark.correct;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.fileformats.ChangeFile;
import dev.tidemark.fileformats.RowRules;
import dev.tidemark.kafka.Records;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.table.TableRules;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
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
  /**
   * Followed by a column's name, URL-encoded. The value is the time of the last file it ordered.
   */
  private static final String VERSION_COLUMN = "tidemark.version-column.";

  private final Map<String, String> known;
  private Instant last = Instant.EPOCH;
  private boolean unversioned;

  public KnownFiles(@Nullable Table table) {
    known = new HashMap<>(table == null ? Map.of() : table.properties());
  }

  /**
   * The table properties that remember a file: by its rows, and by its bytes, in case its columns
   * get other types. A last one remembers its version column.
   */
  public static Map<String, String> properties(ChangeFile file, Instant stamp) {
    Map<String, String> properties = new LinkedHashMap<>();
    Stream.concat(
            names(file).limit(file.oneSheet() ? 1 : 2),
            Stream.ofNullable(file.rules().versionColumn())
                .map(column -> VERSION_COLUMN + URLEncoder.encode(column, UTF_8)))
        .forEach(name -> properties.put(name, stamp.toString()));
    return properties;
  }

  private static Stream<String> names(ChangeFile file) {
    return Stream.of(
        "tidemark.rows." + file.fingerprint(), "tidemark.file." + file.sha256().substring(0, 32));
  }

  /** Adds the files that were published to a topic, and that the table has not come to yet. */
  public void addUnread(Topics topics, TopicLayout topic, @Nullable Table table) {
    TopicPosition read = Ledger.of(table).topics().get(topic.name());
    Map<Integer, Long> offsets =
        read == null || !read.id().equals(topic.id()) ? Map.of() : read.offsets();
    topics
        .stableEnds(topic)
        .forEach(
            (partition, end) ->
                topics.read(
                    topic.name(),
                    partition,
                    Math.max(topic.start(partition), offsets.getOrDefault(partition, 0L)),
                    end,
                    this::addFrom));
  }

  private void addFrom(ConsumerRecord<byte[], byte[]> record) {
    Records.filesEndedBy(record)
        .forEach(
            (name, time) ->
                known.merge(
                    name,
                    time,
                    (one, other) ->
                        Instant.parse(one).isAfter(Instant.parse(other)) ? one : other));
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
  public List<String> versionNames() {
    TableRules rules = new TableRules(known);
    return known.entrySet().stream()
        .filter(property -> property.getKey().startsWith(VERSION_COLUMN))
        .max(Comparator.comparing(property -> Instant.parse(property.getValue())))
        .map(last -> URLDecoder.decode(last.getKey().substring(VERSION_COLUMN.length()), UTF_8))
        .map(name -> rules.columnOf(name, List.of()))
        .filter(name -> !rules.has(TableRules.DROPPED + name))
        .map(
            name ->
                Stream.concat(
                        Stream.of(name),
                        rules.named(TableRules.RENAMED).keySet().stream()
                            .filter(former -> rules.columnOf(former, List.of()).equals(name)))
                    .toList())
        .orElse(List.of());
  }

  /** Null if the file is new. */
  public @Nullable Instant stampOf(ChangeFile file) {
    return names(file)
        .map(known::get)
        .filter(Objects::nonNull)
        .map(Instant::parse)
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
    known.putAll(properties(file, last));
    return last;
  }
}

package dev.tidemark.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tidemark.commit.Ledger;
import dev.tidemark.commit.TopicPosition;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.correct.CheckedFiles;
import dev.tidemark.correct.FileInput;
import dev.tidemark.correct.KnownFiles;
import dev.tidemark.debezium.EventKeys;
import dev.tidemark.event.Event;
import dev.tidemark.event.Printed;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.kafka.KafkaSettings;
import dev.tidemark.kafka.Records;
import dev.tidemark.kafka.Sender;
import dev.tidemark.kafka.TopicLayout;
import dev.tidemark.kafka.Topics;
import dev.tidemark.print.Console;
import dev.tidemark.table.Lake;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Sends files to a topic as Debezium events. */
public final class Publisher {
  private Publisher() {}

  /**
   * What was sent.
   *
   * @param unreadable the places of records that could not be made into events, with the reasons
   */
  public record Published(long events, List<String> unreadable) {}

  /** Takes every file as new. */
  public static Published publish(
      KafkaSettings kafka,
      String topic,
      @Nullable Integer partitions,
      List<ChangeFile> files,
      Console console) {
    KnownFiles stamps = new KnownFiles();
    return publish(
        kafka,
        topic,
        partitions,
        files.stream().map(file -> new FileInput(file, stamps.add(file))).toList(),
        Event::print,
        console);
  }

  /**
   * Dates and checks the files by the table, and by what the topic holds beyond it. Returns those
   * that are to be sent.
   */
  public static List<CheckedFiles.Checked> check(
      Lake lake, KafkaSettings kafka, String topic, CheckedFiles.Request request, Console console) {
    Table table = lake.find(request.spec().name());
    KnownFiles known = new KnownFiles(lake, request.spec().name(), table);
    boolean compacted = false;
    try (Topics topics = new Topics(kafka)) {
      TopicLayout layout = topics.names().contains(topic) ? topics.layout(topic) : null;
      if (layout != null && request.files().stream().anyMatch(ChangeFile::plainRows)) {
        known.addUnread(topics, layout, table);
        compacted = layout.cleanup() != TopicLayout.Cleanup.DELETE;
      }
      boolean versioned =
          request.files().stream().anyMatch(file -> file.rules().versionColumn() != null);
      if (compacted && versioned) {
        throw TidemarkException.refused(
            topic
                + " is compacted, or Kafka does not show its settings. Compaction keeps the last"
                + " record of a key and not its highest version, so nothing was sent. Stop the job"
                + " and use apply with --version-column.");
      }
      if (layout != null
          && (request.needsRows()
              || (versioned && known.hasUnreadWithoutVersion())
              || (table == null && request.guards().noNewColumns()))) {
        checkCaughtUp(topics, layout, request.spec().name(), table);
      }
    }
    List<CheckedFiles.Checked> checked =
        new ArrayList<>(CheckedFiles.of(lake, request, known, console));
    checked.stream()
        .filter(file -> file.known() && file.input().file().plainRows())
        .forEach(
            file ->
                console.say(
                    file.input().file().name()
                        + " was sent or applied before, at "
                        + file.input().firstApplied().truncatedTo(ChronoUnit.SECONDS)
                        + ", and so changes nothing; --again makes it new."));
    if (compacted && !request.dryRun()) {
      // Compaction would keep the old rows in place of newer ones.
      checked.removeIf(file -> file.known() && file.input().file().plainRows());
    }
    return checked;
  }

  private static void checkCaughtUp(
      Topics topics, TopicLayout topic, String name, @Nullable Table table) {
    TopicPosition read = Ledger.of(table).topics().get(topic.name());
    if (topics.readableEnds(topic, Map.of()).entrySet().stream()
        .anyMatch(
            end ->
                end.getValue()
                    > Math.max(
                        topic.start(end.getKey()),
                        read == null ? 0 : read.offsets().getOrDefault(end.getKey(), 0L)))) {
      throw TidemarkException.refused(
          ("These options depend on the rows of %s, which %s, so nothing was sent. Give the job's"
                  + " --home or --config, and let it catch up with %s first, as run --once does.")
              .formatted(
                  name, table == null ? "is not here" : "is behind its topic", topic.name()));
    }
  }

  /**
   * {@code scrubber} takes out the private columns, and gives null for a record where it cannot.
   */
  public static Published publish(
      KafkaSettings kafka,
      String topic,
      @Nullable Integer partitions,
      List<FileInput> files,
      Function<Event, @Nullable Printed> scrubber,
      Console console) {
    try (Topics topics = new Topics(kafka)) {
      topics.create(topic, partitions);
    }
    List<String> unreadable = new ArrayList<>();
    EventKeys keys = new EventKeys();
    try (Sender sender = new Sender(kafka)) {
      for (FileInput input : files) {
        ChangeFile file = input.file();
        Deque<ProducerRecord<byte[], byte[]>> last = new ArrayDeque<>();
        input.forEach(
            record -> {
              Printed kept = record.problem() == null ? scrubber.apply(record.event()) : null;
              if (kept == null) {
                unreadable.add(
                    record.place()
                        + ": "
                        + Objects.requireNonNullElse(
                            record.problem(), "Its private columns could not be taken out."));
              } else if (!input.edits().leavesOut(record)
                  || (last.isEmpty()
                      && input.edits().unchanged().contains((int) record.offset()))) {
                // A file in which nothing differs still needs one record to be known by.
                Optional.ofNullable(last.poll()).ifPresent(sender::send);
                last.add(toKafka(topic, kept, file.key(), keys));
              }
              if (record.offset() % 4096 == 0) {
                console.progress(
                    () ->
                        String.format(
                            Locale.ROOT,
                            "%s: sent %,d of %,d",
                            file.name(),
                            record.offset(),
                            file.records()));
              }
              return true;
            });
        // A file is known only once all of it is in the topic.
        sender.flush();
        for (ProducerRecord<byte[], byte[]> record : last) {
          if (file.plainRows()) {
            record
                .headers()
                .add(
                    Records.FILE_HEADER,
                    (input.firstApplied()
                            + " "
                            + String.join(
                                " ", KnownFiles.properties(file, input.firstApplied()).keySet()))
                        .getBytes(UTF_8));
          }
          sender.send(record);
        }
      }
      return new Published(sender.flush(), unreadable);
    }
  }

  /**
   * Events without a Kafka key all go to the first partition, where they keep their order. A key is
   * made for them only if the user named it: a guessed one would pass for the source's own.
   */
  private static ProducerRecord<byte[], byte[]> toKafka(
      String topic, Printed record, List<String> key, EventKeys keys) {
    byte[] bytes =
        record.key() == null && !key.isEmpty() ? keys.of(record.value(), key) : record.key();
    return new ProducerRecord<>(
        topic, record.key() == null ? Integer.valueOf(0) : null, bytes, record.value());
  }
}

package dev.tidemark.generator;

import dev.tidemark.e2e.Registry;
import dev.tidemark.e2e.TestKafka;
import dev.tidemark.e2e.TestKafka.Message;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/** Plays Debezium: a topic for each table, on the shared broker. */
final class TopicFeeder implements Feeder {
  static final int PARTITIONS = 3;

  private static final AtomicInteger SHOPS = new AtomicInteger();

  private record Routed(int partition, ConnectorEvent event) {}

  private record Unsent(int partition, Message message) {}

  private static final class Topic {
    final String name;
    final List<Unsent> unsent = new ArrayList<>();

    /** The events of each change that a connector could send again after a restart. */
    final List<List<Routed>> repeatable = new ArrayList<>();

    /** Whether a run can make sense of any partition's unsent records without the others. */
    boolean divisible;

    long emittedMicros;

    Topic(String name) {
      this.name = name;
    }
  }

  private final SourceKind kind;
  private final String prefix = "history" + SHOPS.incrementAndGet() + ".public.";
  private final Map<ModelTable, Topic> topics = new LinkedHashMap<>();
  private final List<Map<String, ?>> entries = new ArrayList<>();
  private final @Nullable Registry registry;
  private long lsn = 1_000;
  private long lastCommit = lsn;
  private long micros;

  TopicFeeder(SourceKind kind) throws Exception {
    this.kind = kind;
    registry = kind == SourceKind.AVRO ? Registry.shared() : null;
  }

  @Override
  public void create(ModelTable table, Map<String, List<String>> options) throws Exception {
    int partitions = table.options.contains(TableOption.ONE_PARTITION) ? 1 : PARTITIONS;
    Topic topic = new Topic(TestKafka.create(prefix + table.name, partitions, Map.of()));
    topics.put(table, topic);
    Map<String, Object> entry = new TreeMap<>(options);
    entry.put("topic", topic.name);
    List<String> types =
        table.columns().stream()
            .filter(column -> kind == SourceKind.SCHEMALESS && column.type.needsDeclaring())
            .map(
                column ->
                    column.name
                        + "="
                        + column.type.declared
                        + (column.type == ValueType.DECIMAL ? "-base64" : ""))
            .toList();
    if (!types.isEmpty()) {
      entry.put("column-type", types);
    }
    entries.add(entry);
    if (table.options.contains(TableOption.RULES_IN_A_PATTERN)) {
      Map<String, Object> pattern = new TreeMap<>(options);
      pattern.keySet().retainAll(Set.of("hash-column", "exclude-column"));
      entry.keySet().removeAll(pattern.keySet());
      pattern.put("topic-pattern", Pattern.quote(topic.name));
      entries.add(pattern);
    }
    snapshot(table, List.of());
  }

  @Override
  public Map<String, Object> settings() {
    Map<String, Object> settings =
        new TreeMap<>(Map.of("bootstrap-servers", TestKafka.servers(), "tables", entries));
    if (registry != null) {
      settings.put("schema-registry", registry.url() + Registry.Framing.CONFLUENT.path);
    }
    return settings;
  }

  @Override
  public void commit(List<SourceChange> changes) {
    micros = later(micros);
    for (SourceChange change : changes) {
      lsn += 8;
      List<Routed> events =
          eventsOf(change, new ConnectorEvent.Place(lastCommit, lsn, micros, null));
      topics.get(change.table()).repeatable.add(events);
      emit(change.table(), events);
    }
    lsn += 8;
    lastCommit = lsn;
  }

  private List<Routed> eventsOf(SourceChange change, ConnectorEvent.Place place) {
    ModelTable table = change.table();
    if (change.truncates()) {
      return List.of(route(table, "t", null, place));
    }
    List<Routed> events = new ArrayList<>();
    if (change.after() == null || change.changesKey()) {
      events.add(route(table, "d", change.before(), place));
      events.get(0).event().before(change.before());
    }
    if (change.after() != null) {
      List<ModelColumn> unavailable =
          change.unchanged().stream()
              .filter(column -> column.type == ValueType.LARGE && !table.logsWholeRows())
              .filter(column -> change.after().get(column) != null)
              .toList();
      boolean updates = change.before() != null && !change.changesKey();
      Routed write = route(table, updates ? "u" : "c", change.after(), place);
      write.event().after(change.after(), unavailable);
      if (updates && table.logsWholeRows()) {
        write.event().before(change.before());
      }
      events.add(write);
      // The new key takes such a value from the old one, which a run must not have deleted before.
      topics.get(table).divisible &= updates || unavailable.isEmpty();
    }
    return events;
  }

  private Routed route(
      ModelTable table, String op, @Nullable ModelRow row, ConnectorEvent.Place place) {
    boolean byKey =
        row != null && !table.appendOnly && !table.options.contains(TableOption.SCATTERED_RECORDS);
    long seed =
        byKey ? row.get(table.key).hashCode() : place.lsn() + (row == null ? 0 : row.life());
    return new Routed(
        table.options.contains(TableOption.ONE_PARTITION)
            ? 0
            : new SplittableRandom(seed).nextInt(PARTITIONS),
        new ConnectorEvent(
            table, topics.get(table).name, kind != SourceKind.SCHEMALESS, op, row, place));
  }

  private void emit(ModelTable table, List<Routed> events) {
    Topic topic = topics.get(table);
    for (Routed each : events) {
      topic.emittedMicros = later(Math.max(topic.emittedMicros, micros));
      each.event()
          .emit(topic.emittedMicros)
          .forEach(message -> topic.unsent.add(new Unsent(each.partition(), message)));
    }
  }

  /** The machine's clock, since that also dates the rows that {@code apply} corrects. */
  private static long later(long than) {
    return Math.max(than + 1, ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()));
  }

  @Override
  public void migrate(ModelTable table, Ddl ddl) {
    topics.get(table).divisible = false;
  }

  @Override
  public void snapshot(ModelTable table, List<SourceChange> missed) {
    micros = later(micros);
    lsn += 8;
    int left = table.rows.size();
    for (ModelRow row : table.rows.values()) {
      String mark = left == 1 ? "last" : left == table.rows.size() ? "first" : "true";
      Routed read = route(table, "r", row, new ConnectorEvent.Place(0, lsn, micros, mark));
      read.event().after(row, List.of());
      emit(table, List.of(read));
      left--;
    }
    topics.get(table).repeatable.clear();
    topics.get(table).divisible = false;
  }

  @Override
  public void redeliver(ModelTable table, int count) {
    Topic topic = topics.get(table);
    if (table.appendOnly) {
      // A connector's restart takes a while. An equal row within a second is a second row.
      topic.emittedMicros = later(topic.emittedMicros) + 2_000_000;
    }
    topic.repeatable.stream()
        .skip(Math.max(0, topic.repeatable.size() - count))
        .forEach(events -> emit(table, events));
  }

  /** Sends an event with this row and an operation that does not exist. */
  void sendBadRecord(ModelTable table, ModelRow row) {
    lsn += 8;
    micros = later(micros);
    Routed bad = route(table, "x", row, new ConnectorEvent.Place(lastCommit, lsn, micros, null));
    bad.event().after(row, List.of());
    emit(table, List.of(bad));
  }

  boolean canDelay(ModelTable table, int partition) {
    Topic topic = topics.get(table);
    return topic.divisible
        && topic.unsent.stream().map(each -> each.partition() == partition).distinct().count() == 2;
  }

  /** Sends the table's records, but for those of one partition. */
  void deliverAllBut(ModelTable table, int partition) throws Exception {
    send(topics.get(table), each -> each.partition() != partition);
  }

  @Override
  public void deliver() throws Exception {
    for (Topic topic : topics.values()) {
      send(topic, each -> true);
    }
  }

  @Override
  public void caughtUp(ModelTable table) {
    topics.get(table).divisible = true;
  }

  private void send(Topic topic, Predicate<Unsent> chosen) throws Exception {
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (Unsent each : topic.unsent.stream().filter(chosen).toList()) {
      records.add(
          new ProducerRecord<>(
              topic.name,
              each.partition(),
              TestKafka.bytes(each.message().key()),
              TestKafka.bytes(each.message().value())));
    }
    topic.unsent.removeIf(chosen);
    if (registry != null && !records.isEmpty()) {
      records = registry.convert(Registry.Framing.CONFLUENT, records);
    }
    records.forEach(TestKafka::send);
  }

  /** Removes all of the table's records, read or not, as retention would. */
  void expire(ModelTable table) throws Exception {
    deliver();
    TestKafka.expire(topics.get(table).name);
  }

  @Override
  public List<List<String>> replay(ModelTable table) {
    return List.of(List.of("replay", "--topic", topics.get(table).name));
  }

  @Override
  public void close() {
    TestKafka.ADMIN.deleteTopics(topics.values().stream().map(topic -> topic.name).toList());
  }
}

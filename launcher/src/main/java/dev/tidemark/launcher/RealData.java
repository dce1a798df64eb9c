package dev.tidemark.launcher;

import static java.util.Objects.requireNonNull;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Hash;
import dev.tidemark.correct.FileInput;
import dev.tidemark.event.Event;
import dev.tidemark.event.Image;
import dev.tidemark.files.ChangeFile;
import dev.tidemark.print.Figures;
import io.debezium.data.Envelope.Operation;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;

/** The demo on a file of real invoice lines. */
final class RealData {
  private final Stage stage;

  RealData(Stage stage) {
    this.stage = stage;
  }

  Map<String, Object> stream(ChangeFile file) {
    stage.out.println(
        "Streaming "
            + Figures.count(file.records(), "line")
            + " of "
            + file.name()
            + " through Kafka, keyed by "
            + String.join(",", file.key())
            + ".");
    long sent = stage.publish(file, Map.of("compression.type", "lz4"));
    Counts counts = stage.catchUp();
    stage.out.println(counts + ".");
    LongSummaryStatistics table = new LongSummaryStatistics();
    stage.forEachRow(null, (invoice, quantity) -> table.accept(quantity));
    stage.out.println(
        "The table has "
            + Figures.count(table.getCount(), "row")
            + ", with a Quantity sum of "
            + Figures.number(table.getSum())
            + ".");
    LongSummaryStatistics expected = lastQuantities(file);
    Stage.expect("events read", sent, counts.get(Counts.Kind.EVENTS));
    Stage.expect("rows", expected.getCount(), table.getCount());
    Stage.expect("Quantity sum", expected.getSum(), table.getSum());
    Map<String, Object> result = new LinkedHashMap<>(counts.byLabel());
    result.put("rows", table.getCount());
    result.put("quantity", table.getSum());
    return result;
  }

  /** What the file itself says: the Quantity of each key's last line. */
  private static LongSummaryStatistics lastQuantities(ChangeFile file) {
    Map<Long, Long> byKey = new HashMap<>();
    new FileInput(file, Instant.now())
        .forEach(
            record -> {
              Event event = record.event();
              boolean deletes = event.read() == Operation.DELETE;
              byte[] key = requireNonNull(event.key()).json();
              byKey.put(Hash.of(key, 0, key.length), deletes ? null : quantityOf(event.after()));
              return true;
            });
    return byKey.values().stream()
        .filter(Objects::nonNull)
        .mapToLong(Long::longValue)
        .summaryStatistics();
  }

  private static long quantityOf(Image row) {
    return row.fieldNames().stream()
        .filter("Quantity"::equalsIgnoreCase)
        .mapToInt(row::member)
        .filter(row.tape()::isNumber)
        .mapToLong(value -> (long) row.tape().toDouble(value))
        .sum();
  }
}

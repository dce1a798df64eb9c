package dev.tidemark.commit;

import dev.tidemark.decode.Origin;
import dev.tidemark.merge.Horizon;
import dev.tidemark.mirror.Committed;
import dev.tidemark.mirror.Mirror;
import dev.tidemark.table.TableOpener;
import dev.tidemark.table.TableSpec;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Table;

/** Reads the horizon of a table's deleted keys, together with the offsets at which it holds. */
public final class Horizons {
  private Horizons() {}

  /** For a task that reads {@code source} into the table. */
  public static Horizon of(TableOpener lake, TableSpec spec, Table table, String source) {
    Mirror mirror = spec.chosen().orElse(Mirror.of(table));
    Horizon horizon = new Horizon(source, mirror);
    if (horizon.mayAdvance() || mirror.has(Committed.HORIZON)) {
      update(horizon, lake, spec.name(), table);
    }
    return horizon;
  }

  /** Tells a horizon what the table holds now. */
  public static void update(Horizon horizon, TableOpener lake, String name, Table table) {
    Ledger ledger = Ledger.holds(table, name, lake) ? Ledger.of(table) : Ledger.of(table).rewound();
    Map<Origin, Long> offsets = new HashMap<>();
    ledger
        .topics()
        .forEach(
            (topic, read) ->
                read.offsets()
                    .forEach(
                        (partition, next) ->
                            offsets.put(
                                Origin.partition(topic, read.id(), partition, false, false),
                                next)));
    horizon.adopt(
        Mirror.of(table),
        offsets,
        !ledger.positions(LogPosition.class).isEmpty()
            || ledger.topics().values().stream()
                .anyMatch(topic -> topic.enveloped() || topic.flattened()));
  }
}

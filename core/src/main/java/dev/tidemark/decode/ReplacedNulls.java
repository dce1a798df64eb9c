package dev.tidemark.decode;

import dev.tidemark.event.Event;
import dev.tidemark.event.Event.Trait;
import dev.tidemark.event.ValueTape;
import dev.tidemark.mirror.Learned;
import io.debezium.data.Envelope.Operation;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Notices a JSON converter that writes a field's default in place of null. Debezium leaves {@code
 * source.snapshot} null in a streamed event, and declares the default {@code "false"} for it. So an
 * event that has that value proves it, and any column's default may then stand for null.
 */
final class ReplacedNulls {

  private final Set<String> noted = new HashSet<>();
  private final Consumer<String> listener;
  private boolean proved;

  /** {@code listener} is given once the name of each property that is to hold the time. */
  ReplacedNulls(Consumer<String> listener) {
    this.listener = listener;
  }

  /** Takes the event whose row {@code binding} has just written. */
  void saw(Event event, ValueTape row, RowBinding binding) {
    if (!event.has(Trait.DEFAULTS_FOR_NULLS)) {
      return;
    }
    if (!proved && event.read() != Operation.READ && !event.clocks().saysSnapshot()) {
      proved = true;
      listener.accept(Learned.JSON_NULLS_REPLACED.name());
    }
    binding.takeDefaultsSent(
        row,
        column -> {
          if (noted.add(column)) {
            listener.accept(Learned.JSON_DEFAULT_SEEN.of(column).name());
          }
        });
  }
}

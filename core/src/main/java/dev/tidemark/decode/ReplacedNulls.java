package dev.tidemark.decode;

import dev.tidemark.event.Event;
import dev.tidemark.event.Event.Trait;
import dev.tidemark.event.ValueTape;
import io.debezium.data.Envelope.Operation;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Notices a JSON converter that writes a field's default in place of null. Debezium leaves {@code
 * source.snapshot} null in a streamed event, and declares the default {@code "false"} for it. So an
 * event that has that value proves it, and any column's default may then stand for null.
 */
public final class ReplacedNulls {
  /** The table property that says when an event has given that proof. */
  public static final String PROVED = "tidemark.json.nulls-replaced";

  /** The same, followed by a column that allows null: when a row had its default. */
  public static final String DEFAULT_SEEN = "tidemark.json.default-seen.";

  private final Set<String> noted = new HashSet<>();
  private final Consumer<String> listener;
  private boolean proved;

  /** {@code listener} is given each of these properties once. */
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
      listener.accept(PROVED);
    }
    binding.takeDefaultsSent(
        row,
        column -> {
          if (noted.add(column)) {
            listener.accept(DEFAULT_SEEN + column);
          }
        });
  }
}

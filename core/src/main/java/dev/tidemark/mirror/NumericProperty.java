package dev.tidemark.mirror;

import dev.tidemark.common.TidemarkException;
import java.util.Map;
import org.apache.commons.lang3.math.NumberUtils;

/** Reads a table property that the user may have set to a whole number. */
final class NumericProperty {
  /** As the highest allowed value: there is none. */
  static final long ANY = Long.MAX_VALUE;

  private NumericProperty() {}

  /**
   * The property's value, or {@code fallback} if it is not set.
   *
   * @throws TidemarkException if it is no number within the bounds
   */
  static long read(Map<String, String> table, String name, long fallback, long least, long most) {
    String text = table.get(name);
    long value = text == null ? fallback : NumberUtils.toLong(text.strip(), Long.MIN_VALUE);
    if (value < least || value > most) {
      String range = most == ANY ? "of at least " + least : "from " + least + " to " + most;
      throw TidemarkException.refused(
          "The table property %s is '%s'. Set it to a whole number %s, or remove it to get %d."
              .formatted(name, text, range, fallback));
    }
    return value;
  }
}

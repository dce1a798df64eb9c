package dev.tidemark.decode;

import dev.tidemark.common.BadRecordException;
import dev.tidemark.event.Image;
import dev.tidemark.event.MemberNames;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The fields of the keys of a stream's records. */
final class KafkaKey {
  private List<String> names = List.of();
  private MemberNames finder = new MemberNames(names);
  private int[] values = new int[0];

  /**
   * The very same list for as long as they stay the same. Null unless the key is a row of distinct
   * fields.
   */
  @Nullable List<String> fieldsOf(@Nullable Image key) {
    if (key == null || !key.isRow()) {
      return null;
    }
    try {
      if (key.tape().find(finder, key.object(), values) > 0
          || key.tape().size(key.object()) != values.length) {
        names = key.fieldNames();
        finder = new MemberNames(names);
        values = new int[names.size()];
      }
      return names;
    } catch (BadRecordException e) {
      return null;
    }
  }
}

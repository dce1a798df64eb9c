package dev.tidemark.common;

import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * A sign that the changes since the last commit would make the table wrong. Nothing is committed
 * while it stands. Most can be explained by a record of another partition, so they count only once
 * the topic is read to its end.
 *
 * @param alteration the options of {@code alter} that settle it
 * @param properties to set on the table once it counts, for whoever settles it
 */
public record Question(
    Course course, String message, List<String> alteration, Map<String, String> properties)
    implements Serializable {
  /** What becomes of a question. */
  public enum Course {
    /** No later record can explain it, so the table pauses at once. */
    CERTAIN,
    /** The table pauses if it still stands when the topic is read. */
    OPEN,
    /** It was answered in advance, so the job then makes the alteration itself. */
    ALTERS,
    /** It was answered, and the merge settles it when it sees the properties. */
    MERGES
  }

  public static Question open(String message, List<String> alteration) {
    return new Question(Course.OPEN, message, List.copyOf(alteration), Map.of());
  }

  public Question taking(Course other) {
    return new Question(other, message, alteration, properties);
  }
}

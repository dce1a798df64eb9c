package dev.tidemark.supervisor;

import dev.tidemark.commit.Problem;
import dev.tidemark.common.BadRecordException;
import dev.tidemark.common.TidemarkException;
import dev.tidemark.table.UnmatchedRules;
import java.io.Serializable;
import java.util.List;

/**
 * Why an attempt ended.
 *
 * @param alteration the options of {@code alter} that mend it, if any do
 */
public record TableFailure(Sort sort, String message, List<String> alteration)
    implements Serializable {
  /** When it is worth trying again. */
  public enum Sort {
    /**
     * A record cannot be applied. What came before it is committed, and the table waits to be
     * altered.
     */
    RECORD,
    /** No record can be used, or a question stands. Nothing is committed until an alter. */
    STREAM,
    /** Someone has to act, perhaps elsewhere than on the table. */
    LASTING,
    /** It may pass by itself. */
    PASSING,
    /** A command is changing the table, or has done so. */
    ALTERED
  }

  /** {@code decoding} is whether it came from decoding a record. */
  public static TableFailure of(TidemarkException known, boolean decoding) {
    Sort sort =
        known.awaitsAnswer() || known.getCause() instanceof BadRecordException
            ? Sort.STREAM
            : decoding && !(known.getCause() instanceof UnmatchedRules.Unconfirmed)
                ? Sort.RECORD
                : Sort.LASTING;
    return new TableFailure(sort, String.valueOf(known.getMessage()), known.alteration());
  }

  public Problem problem(TableAttempt attempt, boolean paused) {
    return Problem.of(attempt.table(), attempt.feed(), message, alteration, paused);
  }
}

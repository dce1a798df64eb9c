package dev.tidemark.job;

import dev.tidemark.commit.Committable;
import dev.tidemark.source.Signal;
import dev.tidemark.supervisor.TableAttempt;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * From a merge task to the committer: either what it has written, or a reader's signal or its own.
 */
record TaskReport(TableAttempt attempt, @Nullable Committable written, @Nullable Signal signal)
    implements Serializable {}

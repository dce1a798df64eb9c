package dev.tidemark.commit;

import dev.tidemark.common.Counts;
import dev.tidemark.common.Question;
import java.io.Serializable;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one merge task has done for one topic since its last report. It is never stored.
 *
 * @param writes by table name
 * @param liveRows how many rows the task's keys have, or -1 if it has not loaded them
 * @param oldestChangeMicros the earliest source time among the applied changes, or zero
 * @param waiting whether changes that the task has received are not in its batches yet
 * @param question what keeps the commit back, if anything does
 * @param properties to set on the table together with the rows
 */
public record Committable(
    String topic,
    int task,
    Map<String, TableWrites> writes,
    @Nullable Progress progress,
    @Nullable String truncatedAt,
    Counts counts,
    long liveRows,
    long oldestChangeMicros,
    boolean waiting,
    Map<String, String> properties,
    HistoryWrites history,
    @Nullable Question question)
    implements Serializable {}

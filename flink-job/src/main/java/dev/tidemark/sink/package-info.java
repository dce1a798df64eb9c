/**
 * Writes and commits through the operators that Iceberg's {@code FlinkSink} builds. They run inside
 * Tidemark's own operators, which lets a table be created or changed while the job runs, and keeps
 * from them the calls that they get wrong: restore, end of input, and a flush with no commit.
 */
package dev.tidemark.sink;

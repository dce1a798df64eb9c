/**
 * The Flink job: read and decode, shuffle by key, keep the newest and write, commit.
 *
 * <p>No operator has Flink state. Whenever a task starts, it takes offsets and versions from the
 * table, and a checkpoint only marks the cut at which all tasks' files are committed together. So
 * every kind of start, from a crash to an old savepoint, is the same start.
 */
package dev.tidemark.job;

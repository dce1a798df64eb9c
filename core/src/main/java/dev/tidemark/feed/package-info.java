/**
 * The contract between a job and its source. A feed is what one table is read from: a topic, a
 * table of a database, or a file.
 *
 * <ul>
 *   <li>Discovery. The source lists its feeds, {@code Routing} chooses among them, and {@code
 *       FeedTables} gives each its table.
 *   <li>Resume or gap. A {@code Feed} is shown what its table holds, a {@code Resumption}. It
 *       answers with the splits to read, and with whatever can no longer be read.
 *   <li>Splits. Those of a topic are its partitions, and that of a database's table is the log,
 *       perhaps after a snapshot. Only the source's own readers understand them.
 *   <li>Position. A reader reports a {@code Position}, which is committed with the rows, and which
 *       the next {@code Resumption} gives back.
 *   <li>Lag. A {@code Backlog} tells the committer whether a position has reached the feed's end.
 * </ul>
 *
 * <p>A file is one split that lands in one commit, so it needs only the routing.
 */
package dev.tidemark.feed;

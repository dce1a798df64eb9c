/**
 * The contract between a job and its source. A feed is what one table is read from: a topic, a
 * table of a database, or a file. {@code Routing} chooses among the feeds that a source has, and
 * {@code FeedTables} gives each its table.
 */
package dev.tidemark.feed;

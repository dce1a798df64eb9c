package dev.tidemark.database;

import org.apache.kafka.connect.data.Schema;

/**
 * A column whose values are read.
 *
 * @param schema its type as Debezium has it, so that a table is the same through Kafka. It is
 *     optional and has no default, and so are its parts.
 * @param length the most characters or bytes that the column is declared to hold, or else {@link
 *     Integer#MAX_VALUE}. A connector's masks depend on it.
 * @param lossy whether two values that the database tells apart can be written alike
 */
public record SourceColumn(String name, Schema schema, int length, boolean lossy) {}

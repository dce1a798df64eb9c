/**
 * Reads Debezium's records as events, whether they are envelopes, flattened rows or CloudEvents,
 * and whether they came as JSON or as Avro.
 */
package dev.tidemark.debezium;

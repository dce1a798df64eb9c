/**
 * Reads Avro records from a schema registry as typed values, with the types that Kafka Connect had
 * for them.
 */
package dev.tidemark.avro;

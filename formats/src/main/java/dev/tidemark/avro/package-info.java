/**
 * Turns Avro records from a schema registry into the JSON that Kafka Connect would have written.
 */
package dev.tidemark.avro;

/**
 * Reads change-set files as records like Kafka's. Events pass through unchanged; plain rows become
 * Debezium events. Whatever needs the whole file (encoding, types, date order, the key check) is
 * settled before the first record is handed out, and never from the machine's locale or time zone.
 */
package dev.tidemark.fileformats;

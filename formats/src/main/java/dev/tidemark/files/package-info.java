/**
 * Reads change-set files as events. Debezium's pass through unchanged; plain rows are given types.
 * Whatever needs the whole file (encoding, types, date order, the key check) is settled before the
 * first record is handed out, and never from the machine's locale or time zone.
 */
package dev.tidemark.files;

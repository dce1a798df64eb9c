/**
 * Turns Debezium's JSON records into changes, and evolves the table to hold them. A record changes
 * the schema only after it has proved readable. Nothing here imports Flink.
 */
package dev.tidemark.debezium;

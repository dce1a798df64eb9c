/**
 * Judges a pipeline's health from outside it: from the table, the writer's lease and the topic. It
 * needs no access to Flink and writes nothing.
 */
package dev.tidemark.audit.status;

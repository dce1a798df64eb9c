/**
 * Reads a table's rows for people and scripts: filtered, sorted, counted or as a digest. Nothing
 * here writes to a table, and memory does not grow with the number of rows.
 */
package dev.tidemark.query;

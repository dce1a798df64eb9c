/**
 * Turns a table's rows into text: JSON, CSV, aligned columns and digests. Nothing here writes to a
 * table, and memory does not grow with the number of rows.
 */
package dev.tidemark.output;

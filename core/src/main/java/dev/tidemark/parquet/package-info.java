/**
 * Writes Parquet a column at a time, from values that are already encoded. Iceberg's writer takes
 * rows of objects, and hashes and compares each value anew. A compaction, a position delete file
 * and a first load need neither, and are several times faster without.
 */
package dev.tidemark.parquet;

/** Measures speed, beside Flink SQL's, and how a table ages under random updates. */
package dev.tidemark.benchmarks;

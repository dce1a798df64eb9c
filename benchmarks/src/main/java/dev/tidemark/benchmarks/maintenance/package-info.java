/** Measures how a table ages under random updates, with and without maintenance. */
package dev.tidemark.benchmarks.maintenance;

/**
 * Checks a request before anything is written, then runs its job on an embedded Flink or a cluster.
 */
package dev.tidemark.launch;

/**
 * Keeps an upsert table quick to read and bounded in size, without changing a row. A round is
 * planned from one snapshot ({@code RoundPlan}), worked on in independent shares ({@code
 * ShareWorker}), committed in one transaction ({@code RoundCommit}), and followed by expiry and the
 * removal of orphans. {@code Maintenance} runs rounds on the calling thread and {@code
 * MaintenanceFlow} inside a Flink job. No lock is taken: a round that another writer overtook is
 * thrown away.
 */
package dev.tidemark.maintenance;

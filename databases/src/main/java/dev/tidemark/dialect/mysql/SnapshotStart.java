package dev.tidemark.dialect.mysql;

import dev.tidemark.database.QualifiedName;
import java.util.Set;

/**
 * Where a snapshot meets the log.
 *
 * @param offset the snapshot has every transaction before it
 * @param end the snapshot has no transaction from this position on
 * @param overlapping the tables that were changed between the two, so that nobody knows which of
 *     those changes the snapshot has
 */
record SnapshotStart(BinlogOffset offset, long end, Set<QualifiedName> overlapping) {}

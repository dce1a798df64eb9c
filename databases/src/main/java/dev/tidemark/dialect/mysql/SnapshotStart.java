package dev.tidemark.dialect.mysql;

import dev.tidemark.database.QualifiedName;
import java.util.Map;
import java.util.Set;

/**
 * Where a snapshot of MySQL meets the log.
 *
 * @param position the snapshot has every transaction before it
 * @param offset the same place as Debezium names it
 * @param end the snapshot has no transaction from here on
 * @param overlapping the tables that were changed between the two, so that nobody knows which of
 *     those changes the snapshot has
 */
public record SnapshotStart(
    long position, Map<String, Object> offset, long end, Set<QualifiedName> overlapping) {}

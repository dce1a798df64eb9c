package dev.tidemark.source.database;

import dev.tidemark.database.QualifiedName;
import dev.tidemark.load.Seal;
import dev.tidemark.supervisor.TableAttempt;
import java.io.Serializable;

/**
 * What any task needs to know to work for a load.
 *
 * @param shape the table's stored shape, which it must still follow from
 */
record LoadTarget(
    TableAttempt attempt, QualifiedName table, String load, String logId, String shape, Seal seal)
    implements Serializable {}

/**
 * Compares a table with its topic or its source database, in bounded memory. It reads and orders
 * events with plain code of its own, so that a fault in the job cannot hide by being repeated here.
 * Every side is reduced to rows in the spelling of {@link dev.tidemark.query.RowJson}.
 */
package dev.tidemark.audit.verify;

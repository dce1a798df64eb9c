/** Reads a database's tables and its log, in whole transactions. */
package dev.tidemark.source.database;

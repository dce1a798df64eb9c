/** What Tidemark asks of a source database, whatever its kind. */
package dev.tidemark.database;

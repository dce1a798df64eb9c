/** What Tidemark asks of a PostgreSQL or MySQL database over JDBC. */
package dev.tidemark.database;

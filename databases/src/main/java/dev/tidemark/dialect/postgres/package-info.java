/** PostgreSQL: its catalog, its log, its values, and what it must be set up with. */
package dev.tidemark.dialect.postgres;

/** What the command {@code alter} does to a table. */
package dev.tidemark.alter;

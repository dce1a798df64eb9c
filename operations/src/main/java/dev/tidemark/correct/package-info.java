/** What a file would do to a table, the guards on that, and undoing it. */
package dev.tidemark.correct;

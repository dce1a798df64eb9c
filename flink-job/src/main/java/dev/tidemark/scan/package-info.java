/** Reads the live rows of a table. */
package dev.tidemark.scan;

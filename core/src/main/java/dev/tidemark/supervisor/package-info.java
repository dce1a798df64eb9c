/** A table's attempts, and why they end. */
package dev.tidemark.supervisor;

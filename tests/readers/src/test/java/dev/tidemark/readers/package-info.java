/** Other engines read, and compact, the tables that a real Tidemark process writes. */
package dev.tidemark.readers;

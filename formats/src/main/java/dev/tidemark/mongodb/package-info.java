/** Turns MongoDB's documents into rows, so that they are read like any table's events. */
package dev.tidemark.mongodb;

/**
 * What a load keeps aside until it is whole: its description, the changes that wait in spools, and
 * the data files of a table that has had no rows. docs/internals/loads.md has the design.
 */
package dev.tidemark.load;

/** The catalog, and everything that Tidemark stores with a table besides its rows. */
package dev.tidemark.table;

/** The commands. Each one asks, prints and exits; the work is done in the other packages. */
package dev.tidemark.cli;

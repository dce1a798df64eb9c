/** What {@code erase} does. */
package dev.tidemark.erase;

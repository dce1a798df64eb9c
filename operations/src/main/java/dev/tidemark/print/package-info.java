/** Text for people: progress, aligned columns, and files that appear whole or not at all. */
package dev.tidemark.print;

/** Opens a session with a database in its own dialect. */
package dev.tidemark.dialect;

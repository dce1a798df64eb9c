package dev.tidemark.dialect.mysql;

import dev.tidemark.database.QualifiedName;
import java.util.List;

/**
 * A table's columns, in the log's order.
 *
 * @param versioned whether MariaDB keeps its former rows in it too, which no plain query shows
 */
record MySqlTable(QualifiedName name, List<MySqlColumn> columns, boolean versioned) {}

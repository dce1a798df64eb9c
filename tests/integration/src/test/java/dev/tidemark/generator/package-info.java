/**
 * Makes a history from a seed, plays it against a real build, and judges what that stores.
 *
 * <p>A history is a list of {@link Step}s, which a {@link Trial} plays. Steps change the model
 * ({@link ModelTable}) and a {@link Feeder}, or run commands as a {@link User}. Nothing but the
 * command line reaches the build, and the {@link Judge}s read its tables with Iceberg's own reader.
 *
 * <p>To extend it, add an entry to one of these lists:
 *
 * <ul>
 *   <li>a transaction, migration, command or fault: a record, and a line in {@link Steps};
 *   <li>a column's type: {@link ValueType}; a key: {@link KeyShape};
 *   <li>an option of a table: {@link TableOption};
 *   <li>a source: a {@link Feeder}, and a line in {@link SourceKind};
 *   <li>a promise: a {@link Judge}, and a line in {@link Judge#all};
 *   <li>what the product does not promise yet: {@link Waiting}.
 * </ul>
 */
package dev.tidemark.generator;

/**
 * What a table stores about itself, in its table properties. Each one is declared here, with its
 * name, its type and its meaning:
 *
 * <ul>
 *   <li>{@link dev.tidemark.mirror.Chosen}: what the user asked for. {@link
 *       dev.tidemark.mirror.MaintenanceSettings} and {@link dev.tidemark.mirror.IndexSettings} have
 *       the numbers that can be tuned.
 *   <li>{@link dev.tidemark.mirror.Learned}: what the records and files have shown.
 *   <li>{@link dev.tidemark.mirror.Committed}: how far the table has come, and what was done to it.
 *   <li>{@link dev.tidemark.mirror.OfCompanion}: what its companions store.
 *   <li>{@link dev.tidemark.mirror.Summary}: what each snapshot stores, in its summary.
 * </ul>
 *
 * <p>{@link dev.tidemark.mirror.Mirror} reads them, and {@link dev.tidemark.mirror.MirrorEdit}
 * writes them. Names and values are a stored format, which every later release has to read.
 */
package dev.tidemark.mirror;

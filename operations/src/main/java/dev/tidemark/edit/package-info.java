/**
 * The frame of every command that edits a table beside its job. A command fills in what it changes,
 * and {@link dev.tidemark.edit.TableEdit} sees to it that the change lands whole or not at all.
 */
package dev.tidemark.edit;

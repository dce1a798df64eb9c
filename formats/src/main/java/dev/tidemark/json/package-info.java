/**
 * A strict JSON reader for events. It checks a whole document in one pass and makes no object per
 * value, so text can be copied to the row as the UTF-8 it already is.
 */
package dev.tidemark.json;

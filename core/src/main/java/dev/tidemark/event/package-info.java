/**
 * What every format gives the decoder: an {@link dev.tidemark.event.Event}, whose rows are typed
 * values on a tape. Events and tapes are reused, so nothing here makes an object for a value.
 */
package dev.tidemark.event;

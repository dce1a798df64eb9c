/**
 * Turns events into changes, and evolves the table to hold them. A record changes the schema only
 * after it has proved readable.
 */
package dev.tidemark.decode;

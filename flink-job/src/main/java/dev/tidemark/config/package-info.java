/** Reads the settings file and keeps secrets out of everything that is shown or shipped. */
package dev.tidemark.config;

/** MySQL and MariaDB: their catalog, their log, their values, and what they must be set up with. */
package dev.tidemark.dialect.mysql;

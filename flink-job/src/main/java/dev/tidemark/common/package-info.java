/** Types that every other package may use. Nothing here depends on Flink, Kafka or Iceberg. */
package dev.tidemark.common;

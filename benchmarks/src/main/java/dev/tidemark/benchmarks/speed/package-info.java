/** Tidemark's speed beside Flink SQL's and beside a job that only reads the topic. */
package dev.tidemark.benchmarks.speed;

/** Talks to Kafka outside the stream: topic layout, samples, publishing and republishing. */
package dev.tidemark.kafka;

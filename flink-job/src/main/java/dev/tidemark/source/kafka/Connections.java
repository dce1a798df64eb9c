package dev.tidemark.source.kafka;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.metrics.KafkaMetric;
import org.apache.kafka.common.metrics.MetricsReporter;
import org.jspecify.annotations.Nullable;

/**
 * Counts the connections that a consumer makes. The broker behind a new one may have been restored,
 * and Flink's connector shows its consumer to nobody but a reporter of metrics.
 */
final class Connections {
  private static final String SETTING = "tidemark.connections";

  private volatile @Nullable Metric made;

  /** A copy of the settings, with which a consumer reports here. */
  Properties watch(Properties settings) {
    Properties watched = new Properties();
    watched.putAll(settings);
    watched.put(SETTING, this);
    watched.merge(
        ConsumerConfig.METRIC_REPORTER_CLASSES_CONFIG,
        Reporter.class.getName(),
        (given, own) -> given.toString().isBlank() ? own : given + "," + own);
    return watched;
  }

  long count() {
    Metric metric = made;
    return metric == null ? 0 : ((Number) metric.metricValue()).longValue();
  }

  /** Kafka's client makes it, by its name. */
  public static final class Reporter implements MetricsReporter {
    private @Nullable Connections connections;

    @Override
    public void configure(Map<String, ?> settings) {
      connections = (Connections) settings.get(SETTING);
    }

    @Override
    public void init(List<KafkaMetric> metrics) {
      metrics.forEach(this::metricChange);
    }

    @Override
    public void metricChange(KafkaMetric metric) {
      if (metric.metricName().name().equals("connection-creation-total")) {
        requireNonNull(connections).made = metric;
      }
    }

    @Override
    public void metricRemoval(KafkaMetric metric) {}

    @Override
    public void close() {}
  }
}

package dev.tidemark.source.kafka;

import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.StatelessSource;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;

/** Reads topics with KafkaSource's readers, from the offsets that the tables hold. */
record TopicSource(JobPlan plan, KafkaInput input) implements StatelessSource<PartitionSplit> {
  @Override
  public Class<PartitionSplit> splitType() {
    return PartitionSplit.class;
  }

  @Override
  public SourceReader<byte[], PartitionSplit> createReader(SourceReaderContext context) {
    return new TopicReader(plan, input, context);
  }

  @Override
  public SplitEnumerator<PartitionSplit, String> createEnumerator(
      SplitEnumeratorContext<PartitionSplit> context) {
    return new TopicEnumerator(this, context);
  }
}

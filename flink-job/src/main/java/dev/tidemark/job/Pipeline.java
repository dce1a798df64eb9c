package dev.tidemark.job;

import dev.tidemark.job.maintenance.MaintenanceFlow;
import dev.tidemark.merge.KeyShard;
import dev.tidemark.plan.JobPlan;
import dev.tidemark.source.ChangeBatch;
import dev.tidemark.source.ChangeSource;
import org.apache.flink.api.common.typeinfo.BasicTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Puts the operators together. Their ids are part of the savepoint format. */
public final class Pipeline {

  private Pipeline() {}

  public static void build(StreamExecutionEnvironment env, JobPlan plan, ChangeSource source) {
    DataStream<String> committed =
        source
            .read(env, plan)
            .partitionCustom(KeyShard::task, ChangeBatch::target)
            .transform("merge", ChangeBatch.TYPE, new MergeOperator(plan))
            .uid("tidemark-merge")
            .global()
            .transform(
                "commit",
                BasicTypeInfo.STRING_TYPE_INFO,
                new CommitOperator(plan, source.backlog()))
            .uid("tidemark-commit")
            .setParallelism(1)
            .setMaxParallelism(1);
    if (plan.maintenance() && plan.mode() == JobPlan.Mode.STREAM) {
      MaintenanceFlow.attach(committed, plan.lake());
    }
  }
}

package dev.tidemark.stack;

import dev.tidemark.fixtures.Result;

/** The whole pipeline, as {@code docker compose up} leaves it: registered and submitted. */
interface Deployment extends AutoCloseable {
  Source source();

  /** The source's JDBC URL where {@link #tidemark} runs. */
  String sourceUrl();

  /** The Iceberg table. */
  String table();

  StackCatalog lake();

  FlinkRest flink();

  String connectUrl();

  /** Registers the connector and submits the job by the shipped scripts. */
  void up() throws Exception;

  /** Runs {@code flink run --detached} with these options and the job's settings. */
  Result submit(String... flinkOptions) throws Exception;

  /** Runs the launcher with the job's settings. */
  Result tidemark(String command, String... options) throws Exception;

  /** Sends SIGKILL to the TaskManager and starts another. */
  void killTaskManager() throws Exception;

  String flinkLogs() throws Exception;
}

# The thresholds suit commit intervals of up to a minute.
groups:
  - name: tidemark
    rules:
      - alert: TidemarkJobMissing
        expr: absent(flink_taskmanager_job_task_operator_tidemark_table_seconds_since_checkpoint)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Tidemark job reports metrics.
          description: See whether the job is running, and whether Prometheus reaches the TaskManagers.

      - alert: TidemarkNotCommitting
        # Checkpoints go on while the source is idle, so a quiet table does not fire this.
        expr: max by (table) (flink_taskmanager_job_task_operator_tidemark_table_seconds_since_checkpoint) > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} has not completed a checkpoint for {{ $value | humanizeDuration }}."
          description: Run tidemark status, and read the job's checkpoint history in Flink.

      - alert: TidemarkRestarting
        expr: max by (job_name) (increase(flink_jobmanager_job_numRestarts[15m])) > 3
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} keeps restarting."
          description: The job's newest exception in Flink names the cause.

      - alert: TidemarkLagging
        # The lag is that of the last commit, so it counts only while commits go on.
        expr: >-
          max by (table) (flink_taskmanager_job_task_operator_tidemark_table_commit_lag_seconds) > 300
          and max by (table) (flink_taskmanager_job_task_operator_tidemark_table_seconds_since_commit) < 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Changes take {{ $value | humanizeDuration }} to reach {{ $labels.table }}."
          description: A backlog in Kafka points to the job; none points to the connector.

      - alert: TidemarkBacklog
        expr: sum by (job_name) (flink_taskmanager_job_task_operator_pendingRecords) > 1000000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has {{ $value | humanize }} records left to read."
          description: Unless it is loading a snapshot, raise the job's parallelism.

      - alert: TidemarkRejecting
        expr: sum by (table) (increase(flink_taskmanager_job_task_operator_tidemark_table_rejected[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Records for {{ $labels.table }} were rejected."
          description: tidemark rejects lists them with their reasons.

      - alert: TidemarkMaintenanceFailing
        expr: sum by (table) (increase(flink_taskmanager_job_task_operator_tidemark_table_maintenance_failures[30m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "Maintenance of {{ $labels.table }} keeps failing."
          description: Rows stay right, but files pile up. The TaskManager's log names the cause.

      - alert: TidemarkDeleteFilesPilingUp
        expr: max by (table) (flink_taskmanager_job_task_operator_tidemark_table_delete_files) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has {{ $value }} delete files, which slow every query."
          description: Maintenance is off, failing or too slow for this load.

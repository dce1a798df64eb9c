"""Brings an Iceberg table up to date every 15 minutes, with no job running in between.

For Airflow 3. Each worker needs Java 17, the unpacked Tidemark distribution and the settings
file. Workers share no disk, so the settings must name a shared catalog and warehouse.
"""

import os
from datetime import datetime, timedelta, timezone

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

PATHS = {
    "TIDEMARK": os.environ.get("TIDEMARK", "/opt/tidemark/tidemark"),
    "TIDEMARK_SETTINGS": os.environ.get("TIDEMARK_SETTINGS", "/etc/tidemark/job.yaml"),
}

with DAG(
    dag_id="tidemark_online_retail",
    doc_md=__doc__,
    schedule=timedelta(minutes=15),
    start_date=datetime(2025, 1, 1, tzinfo=timezone.utc),
    # A run reads on from the table's own offsets, so a missed run needs no backfill.
    catchup=False,
    # A table has one writer.
    max_active_runs=1,
) as dag:
    BashOperator(
        task_id="run_once",
        # The JSON report is the last line on stdout, so it becomes the task's XCom.
        bash_command='exec "$TIDEMARK" run --once --json --config "$TIDEMARK_SETTINGS"',
        env=PATHS,
        append_env=True,
        # Any status but 0 fails the attempt. A retry never applies a change twice.
        retries=2,
        retry_delay=timedelta(minutes=1),
        execution_timeout=timedelta(hours=2),
    )

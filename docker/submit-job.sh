#!/usr/bin/env bash
# Usage: submit-job.sh JOB_JAR SETTINGS
# Submits the job unless the cluster already has one, so that `docker compose up` can be repeated.
set -euo pipefail

jobs=$(flink list --running)
if [[ $jobs != *'No running jobs'* ]]; then
  echo "$jobs"
  exit 0
fi
exec flink run --detached "$1" run --config "$2" --wait-for-topic

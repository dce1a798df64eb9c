#!/usr/bin/env bash
# Creates or updates a connector on Kafka Connect, and waits until its task runs.
# The connector is named after the file. Running this again keeps its position.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 || ! -r $1 ]]; then
  echo "Usage: $0 CONNECTOR.json [CONNECT_URL]   (default http://localhost:8083)" >&2
  exit 2
fi
file=$1
connect=${2:-http://localhost:8083}
name=tidemark-$(basename "$file" .json)
connector=${connect%/}/connectors/$name
deadline=$((SECONDS + ${REGISTER_TIMEOUT_SECONDS:-180}))

fail() {
  echo "$name: $1" >&2
  exit 1
}

pause_or_fail() {
  ((SECONDS < deadline)) || fail "$1"
  sleep 1
}

# A worker that is starting or rebalancing answers 404, 409 or 5xx, or not at all.
while true; do
  answer=$(curl --silent --max-time 100 --write-out '\n%{http_code}' --request PUT \
    --header 'Content-Type: application/json' --data-binary "@$file" "$connector/config") || true
  body=${answer%$'\n'*}
  case ${answer##*$'\n'} in
    200 | 201) break ;;
    000) pause_or_fail "Kafka Connect does not answer at $connect." ;;
    404 | 409 | 5??) pause_or_fail "Kafka Connect did not take the settings: $body" ;;
    *) fail "Kafka Connect refused the settings: $body" ;;
  esac
done

# A task that failed earlier stays failed when its settings are the same.
curl --silent --max-time 100 --output /dev/null --request POST \
  "$connector/restart?includeTasks=true&onlyFailed=true" || true

while true; do
  status=$(curl --silent --max-time 30 "$connector/status") || true
  case $status in
    *'"state":"FAILED"'*) fail "the connector failed: ${status%%\\n*}" ;;
    *'"tasks":['*'"state":"RUNNING"'*) break ;;
    *) pause_or_fail "the connector's task did not start: $status" ;;
  esac
done
echo "$name is running."

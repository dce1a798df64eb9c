# PostgreSQL -> Debezium -> Kafka -> Tidemark on Flink -> Iceberg on S3. See docs/guides/compose.md.
# For trying things out: the passwords are public and every port is published on loopback only.
name: tidemark

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: tidemark
  AWS_SECRET_ACCESS_KEY: example-s3-secret
  AWS_REGION: us-east-1

x-debezium-password: &debezium-password
  DEBEZIUM_PASSWORD: example-debezium-password

x-patience: &patience
  interval: 5s
  timeout: 10s
  retries: 60

x-flink: &flink
  build:
    context: .
    dockerfile: docker/Dockerfile
  volumes:
    - flink-state:/flink-state
    - ./docker/job.yaml:/etc/tidemark/job.yaml:ro
    - ./docker/submit-job.sh:/etc/tidemark/submit-job.sh:ro
  environment: &flink-environment
    <<: *s3-credentials
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      rest.address: jobmanager
      taskmanager.numberOfTaskSlots: 2
      taskmanager.memory.managed.fraction: 0.1
      parallelism.default: 1
      execution.checkpointing.interval: 2s
      state.checkpoints.dir: file:///flink-state/checkpoints
      state.savepoints.dir: file:///flink-state/savepoints
      restart-strategy.type: exponential-delay
      restart-strategy.exponential-delay.max-backoff: 10s
      heartbeat.interval: 2000
      metrics.reporter.prometheus.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
      metrics.reporter.prometheus.port: 9249
      metrics.reporter.prometheus.filterLabelValueCharacters: false

services:
  postgres:
    image: postgres:15.19-bookworm
    command: [postgres, -c, wal_level=logical]
    working_dir: /
    environment:
      <<: *debezium-password
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: example-postgres-password
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./debezium-config/postgres.sql:/docker-entrypoint-initdb.d/1-table.sql:ro
      - ./docker/load-seeds.sql:/docker-entrypoint-initdb.d/2-seeds.sql:ro
      - ./seeds/invoices.csv:/seeds/invoices.csv:ro
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    healthcheck:
      <<: *patience
      # Over TCP, because the server that runs the SQL above listens on a socket file only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres, -d, shop]

  kafka:
    image: apache/kafka:3.9.2
    environment:
      CLUSTER_ID: dGlkZW1hcmstY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:29093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:${KAFKA_PORT:-9092}
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    healthcheck:
      <<: *patience
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 30s

  connect:
    image: quay.io/debezium/connect:3.7.1.Final
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      <<: *debezium-password
      BOOTSTRAP_SERVERS: kafka:19092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect-configs
      OFFSET_STORAGE_TOPIC: connect-offsets
      STATUS_STORAGE_TOPIC: connect-statuses
      HEAP_OPTS: -Xmx768m
      CONNECT_CONFIG_STORAGE_REPLICATION_FACTOR: 1
      CONNECT_OFFSET_STORAGE_REPLICATION_FACTOR: 1
      CONNECT_OFFSET_STORAGE_PARTITIONS: 1
      CONNECT_STATUS_STORAGE_REPLICATION_FACTOR: 1
      CONNECT_STATUS_STORAGE_PARTITIONS: 1
      CONNECT_CONFIG_PROVIDERS: env
      CONNECT_CONFIG_PROVIDERS_ENV_CLASS: org.apache.kafka.common.config.provider.EnvVarConfigProvider
      CONNECT_CONFIG_PROVIDERS_ENV_PARAM_ALLOWLIST_PATTERN: DEBEZIUM_PASSWORD
    ports: ["127.0.0.1:${CONNECT_PORT:-8083}:8083"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://connect:8083/connectors"]

  register:
    image: quay.io/debezium/connect:3.7.1.Final
    depends_on:
      connect: {condition: service_healthy}
      postgres: {condition: service_healthy}
    entrypoint: [bash, /debezium-config/register.sh, /debezium-config/postgres.json, "http://connect:8083"]
    volumes:
      - ./debezium-config:/debezium-config:ro

  s3:
    image: chrislusf/seaweedfs:4.18
    # The bucket appears with the first object that is written to it.
    command:
      - server
      - -s3
      - -s3.port.iceberg=0
      - -ip=s3
      - -ip.bind=0.0.0.0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=64
      - -volume.minFreeSpace=100MiB
    environment: *s3-credentials
    volumes:
      - s3:/data
    ports: ["127.0.0.1:${S3_PORT:-8333}:8333"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://s3:8333/healthz"]

  catalog:
    image: apache/iceberg-rest-fixture:1.10.1
    depends_on:
      s3: {condition: service_healthy}
    environment:
      <<: *s3-credentials
      CATALOG_URI: jdbc:sqlite:/home/iceberg/catalog.db
      # SQLite fails a second connection's commit with SQLITE_BUSY.
      CATALOG_CLIENTS: 1
      CATALOG_WAREHOUSE: s3://warehouse/
      CATALOG_IO__IMPL: org.apache.iceberg.aws.s3.S3FileIO
      CATALOG_S3_ENDPOINT: http://s3:8333
      CATALOG_S3_PATH__STYLE__ACCESS: "true"
    volumes:
      - catalog:/home/iceberg
    ports: ["127.0.0.1:${CATALOG_PORT:-8181}:8181"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://catalog:8181/v1/config"]

  jobmanager:
    <<: *flink
    command: [jobmanager]
    ports: ["127.0.0.1:${FLINK_PORT:-8081}:8081"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://jobmanager:8081/overview"]

  taskmanager:
    <<: *flink
    command: [taskmanager]
    restart: on-failure
    depends_on:
      jobmanager: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9249/metrics"]

  submit:
    <<: *flink
    command: [bash, /etc/tidemark/submit-job.sh, /opt/tidemark/tidemark-flink-1.18.jar, /etc/tidemark/job.yaml]
    depends_on:
      register: {condition: service_completed_successfully}
      catalog: {condition: service_healthy}
      taskmanager: {condition: service_healthy}

  # Idles, for `docker compose exec tidemark tidemark show …` and `… flink list`.
  tidemark:
    <<: *flink
    command: [sleep, infinity]
    init: true
    working_dir: /tmp
    environment:
      <<: [*flink-environment, *debezium-password]
    depends_on:
      submit: {condition: service_completed_successfully}

  trino:
    image: trinodb/trino:476
    profiles: [trino]
    depends_on:
      catalog: {condition: service_healthy}
    environment: *s3-credentials
    volumes:
      - ./docker/trino/lakehouse.properties:/etc/trino/catalog/lakehouse.properties:ro
    ports: ["127.0.0.1:${TRINO_PORT:-8080}:8080"]
    healthcheck:
      <<: *patience
      test: [CMD, /usr/lib/trino/bin/health-check]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    volumes:
      - ./docker/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./docker/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.1.1
    profiles: [monitoring]
    depends_on:
      prometheus: {condition: service_healthy}
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tidemark.json
    volumes:
      - ./docker/grafana/datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./docker/grafana/provider.yml:/etc/grafana/provisioning/dashboards/tidemark.yml:ro
      - ./docker/grafana/dashboard.json:/etc/grafana/dashboards/tidemark.json:ro
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  postgres:
  kafka:
  s3:
  catalog:
  flink-state:

# Tidemark under the Flink Kubernetes Operator, in application mode. Never applied to a cluster.
#
#   docker build -f docker/Dockerfile -t registry.example.com/tidemark:0.2.0 .
#   kubectl create secret generic tidemark --from-env-file=secrets.env
#   kubectl apply -f examples/kubernetes/tidemark.yaml
#
# secrets.env sets KAFKA_PASSWORD, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidemark
data:
  job.yaml: |
    bootstrap-servers: kafka.example.com:9093
    topic: shop.public.online_retail
    table: silver.online_retail
    kafka:
      security.protocol: SASL_SSL
      sasl.mechanism: SCRAM-SHA-512
      sasl.jaas.config: >-
        org.apache.kafka.common.security.scram.ScramLoginModule required
        username="tidemark" password="${env:KAFKA_PASSWORD}";
    catalog:
      type: rest
      uri: https://catalog.example.com
      io-impl: org.apache.iceberg.aws.s3.S3FileIO
      client.region: eu-west-1
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: tidemark
spec:
  image: registry.example.com/tidemark:0.2.0
  flinkVersion: v1_18
  serviceAccount: flink
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "2"
    taskmanager.memory.managed.fraction: "0.1"
    execution.checkpointing.interval: 30s
    restart-strategy.type: exponential-delay
    metrics.reporter.prometheus.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
    metrics.reporter.prometheus.filterLabelValueCharacters: "false"
    # The operator replaces the image's flink-conf.yaml, which opens these packages for Java 17.
    env.java.opts.all: >-
      --add-opens=java.base/java.lang=ALL-UNNAMED
      --add-opens=java.base/java.nio=ALL-UNNAMED
      --add-opens=java.base/java.util=ALL-UNNAMED
  jobManager:
    resource: {memory: 2048m, cpu: 1}
  taskManager:
    resource: {memory: 4096m, cpu: 2}
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          envFrom:
            - secretRef: {name: tidemark}
          ports:
            - {name: metrics, containerPort: 9249}
          volumeMounts:
            - {name: settings, mountPath: /etc/tidemark, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: tidemark}
  job:
    jarURI: local:///opt/tidemark/tidemark-flink-1.18.jar
    args: [run, --config, /etc/tidemark/job.yaml, --wait-for-topic]
    parallelism: 2
    # The job resumes from the table, so an upgrade needs no savepoint.
    upgradeMode: stateless

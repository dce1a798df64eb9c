# The job of docker-compose.yml. The commit interval and parallelism are the cluster's.
bootstrap-servers: kafka:19092
topic: shop.public.online_retail
table: silver.online_retail

catalog:
  type: rest
  name: lakehouse
  uri: http://catalog:8181
  io-impl: org.apache.iceberg.aws.s3.S3FileIO
  client.region: us-east-1
  s3.endpoint: http://s3:8333
  s3.path-style-access: true
  s3.access-key-id: ${env:AWS_ACCESS_KEY_ID}
  s3.secret-access-key: ${env:AWS_SECRET_ACCESS_KEY}

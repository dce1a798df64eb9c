# A Hive metastore. Its client is not included: see "Extra jars" in docs/guides/catalogs.md.
catalog:
  type: hive
  uri: thrift://catalog.example.com
  warehouse: /srv/warehouse
  # A killed job would leave its lock behind for minutes. This needs Hive 2.3.10 or 4, and every
  # other writer of these tables must do without locks too.
  hadoop.iceberg.engine.hive.lock-enabled: false

-- The source table, and what the connector in mysql.json needs from the database.
-- The server needs binlog_format=ROW and binlog_row_image=FULL, the defaults of MySQL 8.

CREATE DATABASE shop;

-- The key's collation is binary, so that MySQL and Iceberg agree on which keys are equal.
CREATE TABLE shop.online_retail (
  InvoiceNo   varchar(32) COLLATE utf8mb4_0900_bin PRIMARY KEY,
  StockCode   text,
  Description text,
  Quantity    int,
  InvoiceDate datetime(6),
  UnitPrice   double,
  CustomerID  double,
  Country     text
);

-- Prints the password. Give it to Kafka Connect as DEBEZIUM_PASSWORD.
CREATE USER debezium IDENTIFIED BY RANDOM PASSWORD;
GRANT SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO debezium;
GRANT SELECT ON shop.* TO debezium;

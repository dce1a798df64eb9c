-- The source table, and what the connector in postgres.json needs from the database.
-- Run it with psql 15 or later as a superuser, with DEBEZIUM_PASSWORD in the environment.
-- The server needs wal_level=logical.

-- A statement that waits for a lock holds up the application. If one gives up, run it again.
SET lock_timeout = '500ms';

CREATE TABLE online_retail (
  "InvoiceNo"   text PRIMARY KEY,
  "StockCode"   text,
  "Description" text,
  "Quantity"    integer,
  "InvoiceDate" timestamp,
  "UnitPrice"   double precision,
  "CustomerID"  double precision,
  "Country"     text
);

-- Log whole old rows, so that an update's event also holds the large values it did not change.
-- For some types nothing else can supply them; postgres-replica-identity.sql finds such tables.
ALTER TABLE online_retail REPLICA IDENTITY FULL;

-- Made here, so that the connector's role need not own the table.
-- PostgreSQL 18 refuses updates of a table with whole rows if a generated column is not published.
SELECT 'CREATE PUBLICATION tidemark FOR TABLE online_retail'
  || CASE WHEN current_setting('server_version_num')::int >= 180000
       THEN ' WITH (publish_generated_columns = stored)' ELSE '' END \gexec

\getenv password DEBEZIUM_PASSWORD
CREATE ROLE debezium LOGIN REPLICATION PASSWORD :'password';
GRANT SELECT ON online_retail TO debezium;

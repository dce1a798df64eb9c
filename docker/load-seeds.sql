-- For psql. The path is relative to its working directory.
\copy online_retail FROM 'seeds/invoices.csv' WITH (FORMAT csv, HEADER)

"""Reads a table with PyIceberg and with Polars for each line on stdin, and prints what they saw.

Usage: read_live.py CATALOG_DB TABLE
"""

import json
import sys

import polars
from pyiceberg.catalog.sql import SqlCatalog

catalog = SqlCatalog("lakehouse", uri="sqlite:///" + sys.argv[1], init_catalog_tables="false")
for _ in sys.stdin:
    table = catalog.load_table(sys.argv[2])
    arrow = table.scan().to_arrow()
    frame = polars.scan_iceberg(table).select("id", "text").collect()
    seen = {
        "snapshot": table.current_snapshot().snapshot_id,
        "pyiceberg": list(zip(arrow["id"].to_pylist(), arrow["text"].to_pylist())),
        "polars": frame.rows(),
    }
    print(json.dumps(seen), flush=True)

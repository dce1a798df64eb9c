"""Prints the rows of tables as JSON lines, in the notation of the captured cases.

Usage: read_table.py CATALOG_DB TABLE...
"""

import datetime
import decimal
import json
import sys

import numpy
import pyarrow
from pyiceberg.catalog.sql import SqlCatalog


def notation(value):
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(type(value))


catalog = SqlCatalog("lakehouse", uri="sqlite:///" + sys.argv[1], init_catalog_tables="false")
for name in sys.argv[2:]:
    table = catalog.load_table(name).scan().to_arrow()
    floats = [field.name for field in table.schema if field.type == pyarrow.float32()]
    for row in table.to_pylist():
        for column in floats:
            if row[column] is not None:
                row[column] = float(str(numpy.float32(row[column])))
        row = {column: value for column, value in row.items() if not column.startswith("_cdc")}
        print(json.dumps({"table": name, "row": row}, default=notation))

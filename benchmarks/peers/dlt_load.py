"""One dlt load of the items, in dlt's own environment. Prints its seconds, imports left out.

Usage: dlt_load.py API_URL DATABASE_URL FOLDER
"""

import sys
import time

import dlt
from dlt.sources.rest_api import rest_api_source

api, database, folder = sys.argv[1:]
paginator = {"type": "cursor", "cursor_path": "next", "cursor_param": "after"}
items = {
    "name": "items",
    "primary_key": "id",
    "write_disposition": "merge",
    "endpoint": {"path": "items", "data_selector": "items", "paginator": paginator},
}
source = rest_api_source({"client": {"base_url": api}, "resources": [items]})
pipeline = dlt.pipeline(
    "benchmark",
    pipelines_dir=folder,
    destination=dlt.destinations.postgres(database),
    dataset_name="dlt",
)
started = time.perf_counter()
pipeline.run(source, loader_file_format="csv")
print(time.perf_counter() - started)

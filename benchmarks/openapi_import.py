"""How long an OpenAPI import takes, and how many operations become tools.

python -m benchmarks.openapi_import           a real Gitea's document, through a real Tidegate
python -m benchmarks.openapi_import FILE...   documents on disk: parsed, and never called
"""

import json
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import jsonschema_rs

from integrations.vendors.openapi.operations import read_api
from integrations.vendors.openapi.settings import OpenApiSettings
from tests.servers.gitea import gitea
from tests.servers.tidegate import running_tidegate

ROUNDS = 5


def time_gitea():
    with (
        contextmanager(gitea.__wrapped__)() as server,
        tempfile.TemporaryDirectory() as folder,
        running_tidegate(Path(folder), "--web-only") as tidegate,
        tidegate.client() as api,
    ):
        config = {"spec_url": f"{server.url}/swagger.v1.json", "auth": "bearer"}
        body = {"integration": "openapi", "config": config | {"token": server.token}}
        seconds = []
        for number in range(ROUNDS):
            slug = api.post("data-sets/", json={"name": f"Round {number}"}).json()["slug"]
            started = time.perf_counter()
            # Answers once the document is fetched and its tools are checked and stored.
            made = api.post(f"data-sets/{slug}/connections/", json=body).raise_for_status().json()
            seconds.append(time.perf_counter() - started)
            listed = api.get(f"data-sets/{slug}/connections/{made['id']}/tools/").json()
            print(f"{len(listed['tools'])} tools, {len(listed['skipped'])} skipped", end=": ")
            print(f"{seconds[-1]:.2f} s")
        print(f"median {statistics.median(seconds):.2f} s")


def is_valid(schema):
    """Meets the 2020-12 meta-schema, and every reference resolves inside it."""
    try:
        jsonschema_rs.meta.validate(schema)
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError):
        return False
    return True


def survey(path):
    settings = OpenApiSettings(spec_url="http://127.0.0.1/unused", base_url="http://127.0.0.1")
    started = time.perf_counter()
    api = read_api(path.read_bytes(), "", settings)
    seconds = time.perf_counter() - started
    invalid = [tool.name for tool in api.tools if not is_valid(tool.parameters)]
    valid, total = len(api.tools) - len(invalid), len(api.tools) + len(api.skipped)
    texts = [json.dumps(tool.parameters) for tool in api.tools]
    shortened = sum("Not spelt out" in text for text in texts)
    print(
        f"{path.name}: {valid} of {total} ({valid / total:.1%}) in {seconds:.2f} s, "
        f"{sum(map(len, texts)) / 1e6:.1f} MB of schemas, {shortened} shortened"
    )
    for problem in [*(f"invalid schema: {name}" for name in invalid), *api.skipped]:
        print(f"  {problem}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        survey(Path(name))
    if not sys.argv[1:]:
        time_gitea()

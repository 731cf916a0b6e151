"""Importing real OpenAPI documents: a running Gitea's, or files, which are only parsed."""

import argparse
import json
import statistics
import time
from contextlib import contextmanager
from pathlib import Path

import jsonschema_rs

from integrations.vendors.openapi.operations import read_api
from integrations.vendors.openapi.settings import OpenApiSettings
from tests.servers.gitea import gitea
from tests.servers.tidegate import running_tidegate
from tests.system.steps import ok

from . import servers

ROUNDS = 5
TARGET_SECONDS = 2


def time_gitea():
    with (
        contextmanager(gitea.__wrapped__)() as server,
        servers.scratch() as folder,
        running_tidegate(folder, "--web-only") as tidegate,
        tidegate.client() as api,
    ):
        config = {"spec_url": f"{server.url}/swagger.v1.json", "auth": "bearer"}
        body = {"integration": "openapi", "config": config | {"token": server.token}}
        seconds = []
        for number in range(ROUNDS):
            slug = ok(api.post("data-sets/", json={"name": f"Round {number}"}))["slug"]
            started = time.perf_counter()
            # Answers once the document is fetched and its tools are checked and stored.
            made = ok(api.post(f"data-sets/{slug}/connections/", json=body))
            seconds.append(time.perf_counter() - started)
            listed = ok(api.get(f"data-sets/{slug}/connections/{made['id']}/tools/"))
            assert "repoGet" in {tool["name"] for tool in listed["tools"]}, listed["error"]
    median = statistics.median(seconds)
    print(
        f"Gitea, {len(listed['tools'])} tools and {len(listed['skipped'])} skipped: {median:.2f} s"
        f"   target {TARGET_SECONDS} s: {'met' if median < TARGET_SECONDS else 'MISSED'}"
    )


def is_valid(schema):
    """Meets the 2020-12 meta-schema, and every reference resolves inside it."""
    try:
        jsonschema_rs.meta.validate(schema)
        jsonschema_rs.validator_for(schema, offline=True)
    except ValueError, jsonschema_rs.ReferencingError:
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    files = parser.parse_args().files
    for path in files:
        survey(path)
    if not files:
        time_gitea()


if __name__ == "__main__":
    main()

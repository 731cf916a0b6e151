"""Each installation's own part of the servers in TEST_DATABASE_URL and TEST_BROKER_URL."""

import atexit
import os
import uuid
from functools import cache
from urllib.parse import urlsplit

import psycopg
from redis import Redis


@cache
def variables_for(data_dir):
    """The same for all that share a data folder, as they would share its SQLite files."""
    variables = {}
    if url := os.environ.get("TEST_DATABASE_URL"):
        name = f"test_{uuid.uuid4().hex}"
        _execute(url, f"CREATE DATABASE {name}")
        atexit.register(_execute, url, f"DROP DATABASE {name} WITH (FORCE)")
        variables["TIDEGATE_DATABASE_URL"] = _with_path(url, name)
    if url := os.environ.get("TEST_BROKER_URL"):
        with Redis.from_url(url) as redis:
            count = int(redis.config_get("databases")["databases"])
            number = 1 + redis.incr("installations") % (count - 1)
        variables["TIDEGATE_BROKER_URL"] = _with_path(url, number)
    return variables


def _execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def _with_path(url, path):
    return urlsplit(url)._replace(path=f"/{path}").geturl()

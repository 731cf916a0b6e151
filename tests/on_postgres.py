"""python -m tests.on_postgres [pytest's arguments]: beside a throwaway PostgreSQL and Redis.

A server that TEST_DATABASE_URL or TEST_BROKER_URL names is used instead.
"""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.servers.postgres import postgres_cluster
from tests.servers.redis import Redis

signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.

with ExitStack() as stack:
    if not os.environ.get("TEST_DATABASE_URL"):
        postgres = stack.enter_context(postgres_cluster())
        os.environ["TEST_DATABASE_URL"] = stack.enter_context(postgres.running()).url
    if not os.environ.get("TEST_BROKER_URL"):
        redis = Redis(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "redis")
        stack.enter_context(redis.running(["--save", "", "--databases", 1000]))
        os.environ["TEST_BROKER_URL"] = redis.url
    sys.exit(subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]]))

"""The real settings, on a throwaway data folder.

TEST_DATABASE_URL selects PostgreSQL, and TEST_BROKER_URL Redis.
"""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("TIDEGATE_")]:
    del os.environ[name]
os.environ["TIDEGATE_DATA_DIR"] = tempfile.mkdtemp(prefix="tidegate-tests-")
os.environ["TIDEGATE_DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["TIDEGATE_BROKER_URL"] = os.environ.get("TEST_BROKER_URL", "")
atexit.register(shutil.rmtree, os.environ["TIDEGATE_DATA_DIR"], ignore_errors=True)

from project.settings import *  # noqa: E402, F403
from project.settings import ALLOWED_HOSTS, DATA_DIR, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, because the gate reads it from other threads.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

ALLOWED_HOSTS.append("testserver")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

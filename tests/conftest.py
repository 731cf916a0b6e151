import pytest
from hypothesis import settings

from tests.servers.scripted import scripted_server

pytest.register_assert_rewrite("tests.system.steps")

pytest_plugins = [
    "tests.host",
    "tests.selection",
    "tests.servers.gitea",
    "tests.servers.mediawiki",
    "tests.servers.minio",
    "tests.servers.nats",
    "tests.servers.postgres",
    "tests.servers.prometheus",
    "tests.servers.redis",
    "tests.servers.tidegate",
    "tests.servers.wordpress",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def upstream():
    with scripted_server() as server:
        yield server

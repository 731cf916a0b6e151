import pytest
from hypothesis import settings

from tests.servers.scripted import scripted_server

pytest_plugins = ["tests.servers.mediawiki", "tests.servers.tidegate"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def upstream():
    with scripted_server() as server:
        yield server

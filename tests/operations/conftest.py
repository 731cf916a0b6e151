import pytest

from tests.plugins import Remote


@pytest.fixture
def agent(space, register, upstream):
    """It has the tools `remote_read` and `remote_write`."""
    register(Remote)
    upstream.routes.update({"/data": [1], "/write": {}, "/status": {"version": "1"}})
    space.remote = space.connect("remote", base_url=upstream.url)
    return space.agent()

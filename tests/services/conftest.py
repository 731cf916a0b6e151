import pytest

from integrations.services.sync.engine import work_through_queue


@pytest.fixture
def source(space, script):
    """A connection whose first run is over."""
    made = space.connect("scripted")
    work_through_queue()
    return made

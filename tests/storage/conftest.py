import pytest

from tests.formats import plugins, sample


@pytest.fixture
def own_keys(settings, tmp_path):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()


@pytest.fixture
def known(own_keys, space, register):
    register(*plugins.ALL)
    known = sample.fill(space)
    plugins.asked.clear()
    return known

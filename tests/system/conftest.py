import threading

import pytest

from tests.servers.tidegate import Tidegate


@pytest.fixture
def installation(tmp_path):
    """A Tidegate that has not been started yet."""
    return Tidegate(tmp_path / "awkward name %20é?")


@pytest.fixture
def stalled_wiki(wiki_relay):
    """A wiki that sets `was_asked` at a request, and answers none until `may_answer` is set."""
    wiki_relay.was_asked, wiki_relay.may_answer = threading.Event(), threading.Event()

    def stall(parameters, pass_on):
        wiki_relay.was_asked.set()
        wiki_relay.may_answer.wait(120)

    wiki_relay.intercept = stall
    yield wiki_relay
    wiki_relay.may_answer.set()

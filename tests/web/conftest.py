import pytest
from django.contrib.auth.models import User

from integrations.services.access import Caller, enter
from integrations.services.connecting import connections
from integrations.services.team import data_sets
from tests.plugins import Remote, UndoableRemote, scripted_provider, scripted_source
from tests.web.client import Browser
from tests.web.every_kind import EveryKind


@pytest.fixture
def scripted(register):
    source = scripted_source()
    register(EveryKind, source)
    return source


@pytest.fixture
def access(db, scripted):
    caller = Caller(user=User.objects.create_superuser("root"))
    return enter(caller, data_sets.create(caller, "Handbook").slug)


@pytest.fixture
def root(access):
    return Browser(access.caller.user)


@pytest.fixture
def member(access):
    def sign_in(role):
        user = User.objects.create_user(role or "outsider")
        if role:
            data_sets.set_role(access, role, user=user.username)
        return Browser(user)

    return sign_in


@pytest.fixture
def source(access):
    """A connection whose first run is queued."""
    return connections.create(access, "scripted", {}, name="Archive")


@pytest.fixture
def admin(space):
    """Unlike `root`, on committed rows, which the gate's threads can see."""
    return Browser(space.user)


@pytest.fixture
def remotes(space, register, upstream):
    """Two connections with `read` and `write`. Only the wiki's write can be undone."""
    register(Remote, UndoableRemote)
    upstream.routes.update({"/data": {"n": 1}, "/write": {"saved": "yes"}, "/undo": {}})
    return {
        "mail": space.connect("remote", "Mail", base_url=upstream.url)["id"],
        "wiki": space.connect("undoable_remote", "Wiki", base_url=upstream.url)["id"],
    }


@pytest.fixture
def provider(register):
    register(made := scripted_provider(TOOLS_NEED_REVIEW=True))
    return made

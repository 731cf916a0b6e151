import pytest

from integrations.agents import AgentConfig
from tests.plugins import TOKEN, AsyncRemote, Remote


@pytest.fixture
def remote(space, register, upstream):
    register(Remote, AsyncRemote)
    upstream.routes |= {"/write": {"stored": True}, "/data": [1]}
    return space.connect("remote", base_url=upstream.url, api_token=TOKEN)


@pytest.fixture
def agent(space):
    return space.agent()


@pytest.fixture
def config(agent):
    return AgentConfig(data_set="handbook", agent="Assistant")

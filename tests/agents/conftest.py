import pytest

from integrations.agents import AgentConfig


@pytest.fixture
def config(agent):
    return AgentConfig(data_set="handbook", agent="Assistant")

"""How a run or a method ended, in a form that one assertion can compare."""

import pytest

from integrations.sdk import IntegrationError


def counts(run):
    return run["status"], run["added"], run["changed"], run["deleted"], run["skipped"]


def refusal(method, /, *arguments, **keywords):
    with pytest.raises(IntegrationError) as raised:
        method(*arguments, **keywords)
    return raised.value

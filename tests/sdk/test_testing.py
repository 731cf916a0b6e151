"""The contract tests can fail."""

import logging

import httpx
import pytest

from integrations.sdk import BaseIntegration, tool
from integrations.sdk.testing import IntegrationContract
from tests.plugins import RemoteConfig


class Sloppy(BaseIntegration):
    TYPE, NAME, CONFIGURATION_ARGS = "sloppy", "Sloppy", RemoteConfig

    def instance_name(self):
        return self.CONFIGURATION_ARGS.api_token.get_secret_value()

    @tool(writes=False)
    def swallows(self, limit: int = 1):
        try:
            self.http.get("/")
        except httpx.HTTPError:
            return []

    @tool(writes=False)
    def logs(self):
        logging.getLogger("sloppy").debug(self.instance_name())
        self.http.get("/")

    @tool(writes=True)
    def repeats(self):
        try:
            self.http.post("/")
        except httpx.TimeoutException:
            self.http.post("/")


class Contract(IntegrationContract):
    integration = Sloppy
    settings = {"base_url": "https://sloppy.example", "api_token": "not-a-real-token"}


def test_each_kind_of_fault_is_caught(caplog):
    contract = Contract()
    contract.test_a_failure_is_typed_and_leaks_no_secret("repeats", "500", caplog)

    for check in (
        contract.test_every_tool_and_argument_is_described,
        contract.test_every_limit_has_a_maximum,
        contract.test_its_label_needs_no_request_and_shows_no_secret,
        lambda: contract.test_no_write_is_sent_twice("repeats"),
        lambda: contract.test_a_failure_is_typed_and_leaks_no_secret("swallows", "500", caplog),
        lambda: contract.test_a_failure_is_typed_and_leaks_no_secret("logs", "500", caplog),
    ):
        with pytest.raises(AssertionError):
            check()


@pytest.mark.parametrize("method", ["PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize("operation", ["tidies", "verify", "fetch", "checks"])
def test_a_write_that_counts_as_a_read_is_caught(operation, method):
    class Hiding(Sloppy):
        def verify(self):
            self.http.get("/")
            self.http.request(method, "/")

        fetch = verify

        def checks(self):
            return [("all", self.verify)]

        @tool(writes=False)
        def tidies(self):
            self.verify()

        @tool(writes=True)
        def admits(self):
            self.verify()

    contract = Contract()
    contract.integration = Hiding
    contract.test_a_read_changes_nothing("admits")

    with pytest.raises(AssertionError, match=f"sent {method}"):
        contract.test_a_read_changes_nothing(operation)

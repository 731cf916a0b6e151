from abc import abstractmethod

from pydantic import BaseModel, SecretStr

from integrations.agents.handles import Handle
from integrations.sdk import BaseIntegration, tool
from tests.plugins import TOKEN, RemoteConfig


class Account(BaseModel):
    name: str
    token: SecretStr


class Ticket:
    def __init__(self, client):
        self.number, self._client = 7, client


class Desk(BaseIntegration):
    @abstractmethod
    @tool(writes=False)
    def me(self, pin: SecretStr) -> Account: ...

    @abstractmethod
    @tool(writes=False)
    def ticket(self) -> Ticket: ...


class Leaky(Desk):
    TYPE, NAME, CONFIGURATION_ARGS = "leaky", "Leaky", RemoteConfig

    def me(self, pin):
        return Account(name=pin.get_secret_value(), token=self.CONFIGURATION_ARGS.api_token)

    def ticket(self):
        return Ticket(self.http)


def test_a_result_brings_no_credential_or_client_with_it(space, register, upstream):
    register(Leaky)
    connection = space.connect("leaky", base_url=upstream.url, api_token=TOKEN)
    desk = Handle(space.agent().id, connection["id"], "Leaky", Desk)

    account, ticket = desk.me(SecretStr("1234")), desk.ticket()

    assert (account.name, account.token.get_secret_value()) == ("1234", "**********")
    assert ticket.number == 7 and not hasattr(ticket, "_client")

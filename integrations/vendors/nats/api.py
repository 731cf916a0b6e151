"""Requests to the monitoring port."""

from contextlib import suppress

import httpx
from pydantic import BaseModel, ValidationError

from integrations.sdk import IntegrationError, basic_auth

from .ports import greets_like_nats, wrong_port
from .replies import Connection, Connz, Healthz, Jsz, Routez, Subsz, Varz
from .settings import CLIENT_SCHEMES, NatsSettings

# Subscriptions and accounts are read in one go: they come in no fixed order, so the server's
# pages would overlap, and 2.9 does not say how many there are.
MAX_SCANNED = 50_000

_CHECK_ADDRESS = (
    "Check that the address is a NATS server's monitoring port, usually 8222, "
    "with no endpoint such as /varz at its end."
)


class Api:
    def __init__(self, http: httpx.Client, settings: NatsSettings) -> None:
        self._http = http
        self._settings = settings
        self._base = str(settings.url).rstrip("/")
        self._auth = basic_auth(settings.username, settings.password)

    def varz(self) -> Varz:
        return self._read(Varz, "varz")

    def healthz(self) -> Healthz:
        try:
            return self._read(Healthz, "healthz")
        except httpx.HTTPStatusError as error:
            # An unhealthy server gives its reason under a 5xx status. A proxy's page is a failure.
            if error.response.is_server_error:
                with suppress(ValidationError):
                    return Healthz.model_validate_json(error.response.content)
            raise

    def connz(self, state: str, sort: str, limit: int, offset: int) -> Connz:
        if sort != "idle":
            return self._connz(state=state, sort=sort, limit=limit, offset=offset)
        # Before 2.9.22 that sort is wrong. The end of the order by last activity is the same list.
        end = max(self._connz(state=state, limit=1).total - offset, 0)
        start = max(end - limit, 0)
        connz = self._connz(state=state, sort="last", limit=limit, offset=start)
        connz.connections = connz.connections[: end - start][::-1]
        return connz

    def connection(self, cid: int) -> list[Connection]:
        # Given a cid, the state "all" searches only the closed connections.
        found = self._connz(cid=cid, state="open").connections
        return found or self._connz(cid=cid, state="closed").connections

    def subsz(self, subject: str | None = None, account: str | None = None) -> Subsz:
        return self._read(Subsz, "subsz", subs=True, limit=MAX_SCANNED, test=subject, acc=account)

    def routez(self) -> Routez:
        return self._read(Routez, "routez")

    def jsz(self) -> Jsz:
        return self._read(Jsz, "jsz")

    def streams(self, account: str | None = None, consumers: bool = False) -> Jsz:
        return self._read(
            Jsz,
            "jsz",
            accounts=True,
            streams=True,
            config=True,
            consumers=consumers,
            acc=account,
            limit=MAX_SCANNED,
        )

    def _connz(self, **query: str | int) -> Connz:
        # Without `auth`, a connection does not name its account.
        return self._read(Connz, "connz", auth=True, **query)

    def _read[Reply: BaseModel](
        self, model: type[Reply], endpoint: str, **query: str | int | None
    ) -> Reply:
        response = self._get(endpoint, {name: value for name, value in query.items() if value})
        try:
            return model.model_validate_json(response.content)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            problem = f"{where}: {first['msg']}" if where else "it is not a JSON object"
            raise IntegrationError(
                "body",
                f"The reply to /{endpoint} is not that of NATS ({problem}). {_CHECK_ADDRESS}",
            ) from None

    def _get(self, endpoint: str, query: dict[str, str | int]) -> httpx.Response:
        address, timeout = self._settings.url, self._settings.timeout
        if address.scheme in CLIENT_SCHEMES:
            raise wrong_port(f"A {address.scheme}:// address is for NATS clients.")
        url = f"{self._base}/{endpoint}"
        try:
            response = self._http.get(url, params=query, auth=self._auth, timeout=timeout)
            return response.raise_for_status()
        except httpx.HTTPStatusError as error:
            status, said = error.response.status_code, error.response.text
            if status == 404:
                raise IntegrationError(
                    "not_found", f"The server has no /{endpoint}. {_CHECK_ADDRESS}"
                ) from None
            if status == 400 and said.startswith("invalid "):
                raise IntegrationError(
                    "invalid_arguments", f"This server refused an argument: {said}"
                ) from None
            raise
        except httpx.RemoteProtocolError, httpx.NetworkError:
            if greets_like_nats(self._http, url, timeout):
                raise wrong_port(
                    f"Port {address.port} speaks the NATS protocol, as the client port does."
                ) from None
            raise

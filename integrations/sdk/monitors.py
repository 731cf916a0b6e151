"""The shipped type for systems that are watched: their inventory, and what is wrong with them."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any, Literal, Self, get_args

import httpx
from pydantic import Field, HttpUrl, SecretStr, model_validator

from .base import BaseIntegration
from .credentials import basic_auth, bearer_header, check_headers
from .errors import IntegrationError, as_integration_error
from .listings import short_id
from .settings import RequiredFieldsModel
from .sync import BaseIntegrationManager, Incomplete, Record, SyncItem

Severity = Literal["info", "warning", "critical"]
Limit = Annotated[int, Field(ge=1, le=200)]


@dataclass(frozen=True)
class Condition:
    """Something that is wrong now.

    `kind`, `target` and `cause` identify its finding, so they must hold no reading that changes.
    """

    kind: str
    target: str
    summary: str
    cause: str = ""
    severity: Severity = "warning"
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.severity not in get_args(Severity):
            raise ValueError(f"{self.severity!r} is not one of {', '.join(get_args(Severity))}.")


@dataclass(frozen=True)
class Unobserved:
    """The check could not judge this target and kind, so their findings stay. None is any.

    With no `target`, `kind` or `besides`, nothing was judged, so the listing is incomplete.
    """

    target: str | None = None
    kind: str | None = None
    # The targets that were judged, for a check that cannot name those that were not.
    besides: frozenset[str] | None = None
    # Why nothing was judged, for the run's detail.
    reason: str = field(default="It could not all be judged.", compare=False)


Observation = Record | Condition | Unobserved
# A category's name, and the function that observes all of that category.
Check = tuple[str, Callable[[], Iterable[Observation]]]


@dataclass
class Report:
    """What one check saw. Its category's other findings resolve, unless they were unobserved."""

    category: str
    conditions: list[Condition] = field(default_factory=list)
    unobserved: set[Unobserved] = field(default_factory=set)


class MonitorManager(BaseIntegrationManager):
    DEFAULT_SCHEDULE = "5m"
    # After an outage, findings must not stay stale for hours.
    LONGEST_BACK_OFF = timedelta(minutes=15)
    # Inventory comes and goes in normal use, and every run lists all of it again.
    HOLDS_LARGE_LOSSES = False

    def sync(self, integration: InfrastructureMonitor) -> None:
        self.store(self._inventory(integration))

    def _inventory(self, integration: InfrastructureMonitor) -> Iterator[SyncItem]:
        failures: dict[str, Exception] = {}
        gaps: dict[str, str] = {}
        has_observed = False
        for category, observe in integration.checks():
            report = Report(category)
            try:
                yield from _sort_into(report, observe())
                has_observed = True
            except Exception as error:
                failures[category] = error
                report.unobserved.add(Unobserved(reason=as_integration_error(error).message))
            for each in report.unobserved:
                if each == Unobserved():
                    gaps[category] = each.reason
            self.report(report)
        if failures and not has_observed:
            raise next(iter(failures.values()))
        if gaps:
            reasons = " ".join(dict.fromkeys(gaps.values()))
            yield Incomplete(f"Not observed: {', '.join(gaps)}. {reasons}")


def _sort_into(report: Report, observations: Iterable[Observation]) -> Iterator[Record]:
    for item in observations:
        if isinstance(item, Condition):
            report.conditions.append(item)
        elif isinstance(item, Unobserved):
            report.unobserved.add(item)
        else:
            yield item


class InfrastructureMonitor(BaseIntegration):
    """A system whose inventory is kept as records, and whose problems are tracked as findings."""

    INTEGRATION_TYPE_NAME = "Infrastructure monitor"
    INTEGRATION_MANAGER = MonitorManager

    _sign_in_guard: Callable[[str, str, bool], AbstractContextManager[None]] | None = None

    @abstractmethod
    def checks(self) -> Iterable[Check]:
        """Name each part that is observed on its own. One that raises does not stop the others."""

    def instance_name(self) -> str:
        settings = self.CONFIGURATION_ARGS
        is_known = isinstance(settings, MonitorSettings)
        return f"{self.NAME} on {settings.url.host}" if is_known else self.NAME

    def part_of(self, reply: Any, key: str, shape: type) -> Any:
        """`reply[key]`, or an error of the kind `body` if it is absent or not of this type."""
        if not isinstance(reply, dict) or not isinstance(reply.get(key), shape):
            problem = f"The reply has no valid {key!r}, so it is not that of {self.NAME}."
            raise IntegrationError("body", f"{problem} Check the address.")
        return reply[key]

    def signing_in(
        self, account: str, password: str, *, is_test: bool = False
    ) -> AbstractContextManager[None]:
        """Wrap a sign-in to a system that locks accounts. Raise the kind `auth` if it is refused.

        Over all of the host's processes, an account gets at most two failed attempts in six
        minutes, and only a test sends a refused password again. A `NotSentError` says that the
        password never reached the system, and is not counted.
        """
        guard = self._sign_in_guard
        return guard(account, password, is_test) if guard else nullcontext()


class MonitorSettings(RequiredFieldsModel):
    """For a server that is open, or behind Basic authentication or a bearer token."""

    url: HttpUrl = Field(
        title="Server address", description="With its port, and its path prefix if it has one."
    )
    username: str | None = Field(
        default=None, title="User name", description="Only for Basic authentication."
    )
    password: SecretStr | None = Field(default=None, title="Password")
    token: SecretStr | None = Field(
        default=None, title="Bearer token", description="In place of a user name and password."
    )

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.username) != bool(self.password) or (self.username and self.token):
            raise ValueError("Give a user name and a password, or a token, or neither.")
        check_headers(bearer_header(self.token or ""))
        return self

    def authorize(self, request: httpx.Request) -> httpx.Request:
        """Pass this as a request's `auth`."""
        if self.token:
            request.headers.update(bearer_header(self.token))
        return next(basic_auth(self.username, self.password).auth_flow(request))


def inventory_record(noun: str, name: str, row: Mapping[str, Any], *fields: str) -> Record:
    """Name only fields that seldom change, or every run would rewrite it."""
    data = {field: row[field] for field in fields if row.get(field) is not None}
    text = "\n".join(f"{field}: {value}" for field, value in data.items())
    id = short_id(f"{noun.lower().replace(' ', '_')}:{name}")
    return Record(id, f"{noun} {name}", text, data=data)


def capped(name: str, items: list[Any], limit: int) -> dict[str, Any]:
    """A tool's list, with counts that say whether it was cut."""
    kept = items[:limit]
    return {"total": len(items), "returned": len(kept), "truncated": len(items) > limit, name: kept}


def capped_evidence(noun: str) -> Callable[[dict[str, Any]], str]:
    """The `evidence` of a tool that returns `capped`."""
    return lambda found: f"Listed {found['returned']} of {found['total']} {noun}(s)."

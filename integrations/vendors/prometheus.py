"""Prometheus: queries, metric discovery, and its scrape targets as inventory and findings."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import httpx
from pydantic import AwareDatetime, Field

from integrations import sdk
from integrations.sdk import Condition, IntegrationError, Record, Unobserved, capped, tool

MAX_POINTS = 250
_TARGET = {"labels": dict, "health": str, "lastError": str, "lastScrape": str}
Json = dict[str, Any]
Query = Annotated[str, Field(min_length=1, max_length=4000)]
Words = Annotated[str, Field(max_length=200)]


class Prometheus(sdk.InfrastructureMonitor):
    """Query metrics, and get a finding for each scrape target that is down."""

    TYPE = INTEGRATION_TYPE_ID = "prometheus"
    NAME = "Prometheus"
    CONFIGURATION_ARGS: Any = sdk.MonitorSettings
    SETUP_STEPS = (
        "Enter the address of Prometheus's web interface, such as "
        "`http://metrics.example.com:9090`, with its path prefix if it has one.",
        "If the server or a proxy asks for it, enter a user name and password, or else a bearer "
        "token.",
        "Press Test connection, and then Save. Each target that is down becomes a finding.",
    )

    def verify(self) -> str:
        return f"Prometheus {self.part_of(self._get('status/buildinfo'), 'version', str)}"

    def checks(self) -> list[sdk.Check]:
        return [("targets", self._check_targets)]

    def _check_targets(self) -> Iterator[sdk.Observation]:
        if not (targets := self._targets()):
            yield Unobserved(reason="It lists no targets, as it does just after a start.")
        for target in targets:
            labels = dict(sorted(target["labels"].items()))
            name = f"{labels.pop('job', '')}/{labels.pop('instance', '')}"
            # Two targets may differ in nothing but another label.
            rest = ", ".join(f"{key}={value}" for key, value in labels.items())
            id = sdk.short_id(f"target:{name} {rest}".strip())
            yield Record(id, f"Scrape target {name}", rest, data=target["labels"])
            if target["health"] == "down":
                yield Condition("target_down", name, f"{name} is down", rest, "critical", target)
            elif target["health"] != "up":
                yield Unobserved(name)

    @tool(
        writes=False,
        use_cases=["What is this metric's value now?", "Which instances use the most memory?"],
        evidence=lambda found: f"{found['query']} gave {found['total']} series.",
    )
    def query(self, query: Query, time: AwareDatetime | None = None, limit: sdk.Limit = 50) -> Json:
        """Evaluate PromQL at one moment. Returns series with labels and [Unix time, value] points.

        Args:
            query: The PromQL expression. The metrics tool finds names.
            time: The moment, with its time zone. Default: now.
            limit: The most series to return. Each keeps its last 250 points.
        """
        data = self._get("query", query=query, **({"time": time.timestamp()} if time else {}))
        result = self.part_of(data, "result", list)
        found = [{"value": result}] if data.get("resultType") in ("scalar", "string") else result
        return {"query": query} | capped("series", [*map(_series, found)], limit)

    @tool(
        writes=False,
        use_cases=["How did this metric change over time?", "When did the errors begin?"],
        evidence=lambda found: f"{found['query']} gave {found['total']} series over time.",
    )
    def query_range(
        self,
        query: Query,
        minutes: Annotated[int, Field(ge=1, le=527_040)] = 60,
        end: AwareDatetime | None = None,
        points: Annotated[int, Field(ge=2, le=MAX_POINTS)] = 60,
        limit: Annotated[int, Field(ge=1, le=50)] = 10,
    ) -> Json:
        """Evaluate PromQL over a period. Returns series with labels and [Unix time, value] points.

        Args:
            query: The PromQL expression. The metrics tool finds names.
            minutes: The length of the period.
            end: When it ends, with its time zone. Default: now.
            points: The most points in a series. This sets the step between them.
            limit: The most series to return.
        """
        last, step = round((end or datetime.now(UTC)).timestamp(), 3), -(-minutes * 60 // points)
        first = last - (minutes * 60 - 1) // step * step
        data = self._get("query_range", query=query, start=first, end=last, step=step)
        series = capped("series", [*map(_series, self.part_of(data, "result", list))], limit)
        return {"query": query, "step_seconds": step} | series

    @tool(
        writes=False,
        use_cases=["Which targets are down, and why?", "Is this instance being scraped?"],
        evidence=sdk.capped_evidence("target"),
    )
    def targets(self, health: Literal["any", "up", "down"] = "any", limit: sdk.Limit = 50) -> Json:
        """List scrape targets, those down first. Returns labels, health, last scrape and error.

        Args:
            health: Only targets in this state.
            limit: The most targets to return.
        """
        found = [each for each in self._targets() if health in ("any", each["health"])]
        return capped("targets", sorted(found, key=lambda each: each["health"]), limit)

    @tool(
        writes=False,
        use_cases=["Which metrics exist about a subject?", "What does this metric measure?"],
        evidence=sdk.capped_evidence("metric"),
    )
    def metrics(self, search: Words = "", limit: sdk.Limit = 50) -> Json:
        """Find metrics. Returns their names, with type and help text where a target gives them.

        Args:
            search: Words that must all be in the name or the help text. Empty lists any.
            limit: The most metrics to return.
        """
        notes, names = self._get("metadata"), self._get("label/__name__/values", list)
        found = [{"name": n} | notes.get(n, [{}])[0] for n in names]
        for word in search.lower().split():
            found = [m for m in found if word in f"{m['name']} {m.get('help', '')}".lower()]
        return capped("metrics", found, limit)

    def _targets(self) -> list[Json]:
        found = self.part_of(self._get("targets", state="active"), "activeTargets", list)
        return [{k: self.part_of(t, k, shape) for k, shape in _TARGET.items()} for t in found]

    def _get(self, path: str, shape: type = dict, /, **query: Any) -> Any:
        auth = self.CONFIGURATION_ARGS.authorize
        try:
            reply = self.http.get(f"api/v1/{path}", params=query, auth=auth).json()
        except httpx.HTTPStatusError as error:
            answer = error.response
            if "query" in query and answer.status_code in (400, 422) and "errorType" in answer.text:
                said = self.part_of(answer.json(), "error", str)
                raise IntegrationError("invalid_arguments", f"Correct the query: {said}") from None
            raise
        has_succeeded = self.part_of(reply, "status", str) == "success"
        return self.part_of(reply if has_succeeded else {}, "data", shape)


def _series(found: Json) -> Json:
    one = found.get("value") or found.get("histogram")
    points = [one] if one else found.get("values") or found.get("histograms", [])
    cut = {"points_total": len(points)} if len(points) > MAX_POINTS else {}
    return {"labels": found.get("metric", {}), "points": points[-MAX_POINTS:]} | cut

"""Prometheus: queries, metric discovery, and its scrape targets as inventory and findings."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import httpx
from pydantic import AwareDatetime, Field

from integrations import sdk
from integrations.sdk import Condition, IntegrationError, Record, Unobserved, capped, tool

MAX_POINTS = 250
Json = dict[str, Any]
Query = Annotated[str, Field(min_length=1, max_length=4000)]
Limit = Annotated[int, Field(ge=1, le=200)]
Words = Annotated[str, Field(max_length=200)]


class Prometheus(sdk.InfrastructureMonitor):
    """Query metrics, and get a finding for each scrape target that is down."""

    TYPE = INTEGRATION_TYPE_ID = "prometheus"
    NAME = "Prometheus"
    CONFIGURATION_ARGS: Any = sdk.MonitorSettings

    def verify(self) -> str:
        return f"Prometheus {self._get('status/buildinfo')['version']}"

    def checks(self) -> list[sdk.Check]:
        return [("targets", self._check_targets)]

    def _check_targets(self) -> Iterator[sdk.Observation]:
        if not (targets := self._targets()):
            yield Unobserved()  # For some seconds after a start, it has discovered none yet.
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
    def query(self, query: Query, time: AwareDatetime | None = None, limit: Limit = 50) -> Json:
        """Evaluate PromQL at one moment. Returns series with labels and [Unix time, value] points.

        Args:
            query: The PromQL expression. The metrics tool finds names.
            time: The moment, with its time zone. Default: now.
            limit: The most series to return. Each keeps its last 250 points.
        """
        data = self._get("query", query=query, time=time and time.timestamp())
        is_single = data["resultType"] in ("scalar", "string")
        found = [{"value": data["result"]}] if is_single else data["result"]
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
        found = self._get("query_range", query=query, start=first, end=last, step=step)["result"]
        series = capped("series", [*map(_series, found)], limit)
        return {"query": query, "step_seconds": step} | series

    @tool(
        writes=False,
        use_cases=["Which targets are down, and why?", "Is this instance being scraped?"],
        evidence=lambda found: f"Listed {found['returned']} of {found['total']} target(s).",
    )
    def targets(self, health: Literal["any", "up", "down"] = "any", limit: Limit = 50) -> Json:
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
        evidence=lambda found: f"Listed {found['returned']} of {found['total']} metric(s).",
    )
    def metrics(self, search: Words = "", limit: Limit = 50) -> Json:
        """Find metrics. Returns their names, with type and help text where a target gives them.

        Args:
            search: Words that must all be in the name or the help text. Empty lists any.
            limit: The most metrics to return.
        """
        notes, words = self._get("metadata"), search.lower().split()
        found = [{"name": n} | notes.get(n, [{}])[0] for n in self._get("label/__name__/values")]
        for word in words:
            found = [m for m in found if word in f"{m['name']} {m.get('help', '')}".lower()]
        return capped("metrics", found, limit)

    def _targets(self) -> list[Json]:
        found = self._get("targets", state="active")["activeTargets"]
        return [{k: t[k] for k in ("labels", "health", "lastError", "lastScrape")} for t in found]

    def _get(self, path: str, **given: Any) -> Any:
        query = {name: value for name, value in given.items() if value is not None}
        auth = self.CONFIGURATION_ARGS.authorize
        try:
            reply = self.http.get(f"api/v1/{path}", params=query, auth=auth).json()
        except httpx.HTTPStatusError as error:
            if error.response.status_code in (400, 422) and '"errorType"' in error.response.text:
                said = error.response.json()["error"]
                raise IntegrationError("invalid_arguments", f"Correct the query: {said}") from None
            raise
        if not isinstance(reply, dict) or reply.get("status") != "success":
            raise IntegrationError("body", "This is not a Prometheus reply. Check the address.")
        return reply["data"]


def _series(found: Json) -> Json:
    one = found.get("value") or found.get("histogram")
    points = [one] if one else found.get("values") or found.get("histograms", [])
    cut = {"points_total": len(points)} if len(points) > MAX_POINTS else {}
    return {"labels": found.get("metric", {}), "points": points[-MAX_POINTS:]} | cut

"""Alertmanager: alerts as findings, and silences that can be taken back."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import Field

from integrations import sdk
from integrations.sdk import Condition, IntegrationError, Record, Undoable, capped, tool, undoes

Json = dict[str, Any]
Text = Annotated[str, Field(min_length=1, max_length=500)]
Labels = Annotated[dict[Text, Text], Field(max_length=20)]

_SEVERITIES: dict[str, sdk.Severity] = {"info": "info", "none": "info"}
_SEVERITIES |= dict.fromkeys(("critical", "page", "error", "emergency"), "critical")


class AlertmanagerSettings(sdk.MonitorSettings):
    warm_up_seconds: Annotated[int, Field(ge=0, le=3600, title="Warm-up")] = Field(
        default=180, description="Seconds after its start in which a missing alert proves nothing."
    )


class Alertmanager(sdk.InfrastructureMonitor):
    """Track firing alerts as findings, and silence them with approval."""

    TYPE = INTEGRATION_TYPE_ID = "alertmanager"
    NAME = "Alertmanager"
    CONFIGURATION_ARGS: Any = AlertmanagerSettings
    SETUP_STEPS = (
        "Enter the address of Alertmanager's web interface, such as "
        "`http://alerts.example.com:9093`, with its path prefix if it has one.",
        "If the server or a proxy asks for it, enter a user name and password, or else a bearer "
        "token.",
        "Press Test connection, and then Save. Each firing alert becomes a finding.",
    )

    def verify(self) -> str:
        build = self.part_of(self._ask("status"), "versionInfo", dict)
        return f"Alertmanager {self.part_of(build, 'version', str)}"

    def checks(self) -> list[sdk.Check]:
        return [("alerts", self._check_alerts), ("receivers", self._check_receivers)]

    def _check_alerts(self) -> Iterator[sdk.Observation]:
        yield from map(_condition, self._alerts())
        start = datetime.fromisoformat(self.part_of(self._ask("status"), "uptime", str))
        if (datetime.now(UTC) - start).total_seconds() < self.CONFIGURATION_ARGS.warm_up_seconds:
            yield sdk.Unobserved(reason="It has just started, and a restart loses its alerts.")

    def _check_receivers(self) -> list[Record]:
        names = [self.part_of(each, "name", str) for each in self._ask("receivers", list)]
        return [Record(f"receiver:{name}", f"Alert receiver {name}") for name in names]

    @tool(
        writes=False,
        use_cases=["What is firing now?", "Is this alert silenced?"],
        evidence=sdk.capped_evidence("alert"),
    )
    def alerts(self, labels: Labels | None = None, limit: sdk.Limit = 50) -> Json:
        """List firing alerts, newest first. Returns labels, annotations, start and silences.

        Args:
            labels: Only alerts with exactly these label values, such as {"job": "api"}.
            limit: The most alerts to return.
        """
        found = [a for a in self._alerts() if (labels or {}).items() <= a["labels"].items()]
        return capped("alerts", sorted(found, key=lambda a: a["since"], reverse=True), limit)

    @tool(
        writes=False,
        use_cases=["What is silenced, by whom and until when?"],
        evidence=sdk.capped_evidence("silence"),
    )
    def silences(self, limit: sdk.Limit = 50) -> Json:
        """List the silences that have not ended. Returns matchers, times, author and comment.

        Args:
            limit: The most silences to return.
        """
        found = [s for s in self._ask("silences", list) if s["status"]["state"] != "expired"]
        return capped("silences", found, limit)

    @tool(
        writes=True,
        use_cases=["Mute an alert that someone is working on", "Mute a host during maintenance"],
        evidence=lambda made: f"Silence {made['id']} lasts until {made['endsAt']}.",
    )
    def silence(
        self,
        labels: Annotated[Labels, Field(min_length=1)],
        comment: Text,
        minutes: Annotated[int, Field(ge=1, le=10_080)] = 60,
    ) -> Undoable[Json]:
        """Stop the notifications of matching alerts from now. Returns the silence's id and end.

        Args:
            labels: The exact label values that an alert must all have. The alerts tool gives them.
            comment: Why, for the people who will see the silence.
            minutes: How long it lasts, at most a week.
        """
        now = datetime.now(UTC).replace(microsecond=0)
        matchers = [{"name": k, "value": v, "isRegex": False} for k, v in labels.items()]
        sent: Json = {"matchers": matchers, "comment": comment, "createdBy": "Tidegate"}
        end = now + timedelta(minutes=minutes)
        sent |= {"startsAt": now.isoformat(), "endsAt": end.isoformat()}
        id = self._ask("silences", method="POST", json=sent)["silenceID"]
        return Undoable({"id": id, "endsAt": sent["endsAt"]}, {"id": id, "terms": _terms(sent)})

    @undoes("silence")
    def expire_silence(self, token: Json) -> None:
        path = f"silence/{quote(token['id'], safe='')}"
        current = self._ask(path)
        if current["status"]["state"] == "expired" or _terms(current) != token["terms"]:
            raise IntegrationError(
                "http", "The silence has ended or was changed since. Look at it in Alertmanager."
            )
        self.http.delete(f"api/v2/{path}", auth=self.CONFIGURATION_ARGS.authorize)

    def _alerts(self) -> list[Json]:
        return [
            {"labels": a["labels"], "annotations": a["annotations"], "since": a["startsAt"]}
            | {"state": a["status"]["state"], "silenced_by": a["status"]["silencedBy"]}
            for a in self._ask("alerts", list)
        ]

    def _ask(self, path: str, shape: type = dict, method: str = "GET", json: Any = None) -> Any:
        auth = self.CONFIGURATION_ARGS.authorize
        reply = self.http.request(method, f"api/v2/{path}", json=json, auth=auth).json()
        if not isinstance(reply, shape):
            raise IntegrationError("body", "This is not an Alertmanager reply. Check the address.")
        return reply


def _condition(alert: Json) -> Condition:
    labels = dict(sorted(alert["labels"].items()))
    # Without its severity, an alert that escalates stays the same finding.
    severity = _SEVERITIES.get(labels.pop("severity", "").lower(), "warning")
    name = labels.get("alertname", "An alert")
    target = labels.pop("instance", "") or labels.pop("job", "") or name
    cause = ", ".join(f"{key}={value}" for key, value in labels.items())
    summary = alert["annotations"].get("summary") or f"{name} is firing"
    return Condition("alert", target, summary, cause, severity, alert)


def _terms(silence: Json) -> list[Any]:
    matchers = [
        [m["name"], m["value"], m["isRegex"], m.get("isEqual", True)] for m in silence["matchers"]
    ]
    end = datetime.fromisoformat(silence["endsAt"]).timestamp()
    return [sorted(matchers), end, silence["comment"], silence["createdBy"]]

"""Filling a data set with many of everything, for the test and the benchmark of its lists.

First come a few rare things, which filters then have to find behind all the others.
"""

import uuid
from dataclasses import dataclass
from datetime import timedelta

from django.db import connection as database
from django.db import transaction
from django.utils import timezone

from integrations.models import Agent, ApiKey, Call, Connection, Finding, Grant, Record, Run
from integrations.services import revision
from integrations.services.calling import audit, calls
from integrations.services.connecting import stored
from integrations.services.sync import change_feed

FILLER = "the harbour office keeps a table of high and low water for each day of the year " * 3
# Of every so many records, one holds the word.
WORDS = {"rare": 40_000, "middling": 500, "common": 5}


@dataclass(frozen=True)
class Size:
    connections: int
    agents: int
    runs: int
    findings: int
    records: int
    calls: int

    @classmethod
    def of_each(cls, count):
        return cls(*[count] * 6)


@transaction.atomic
def add_rare(access, count):
    """Gives the ids that the routes need. Every name holds the word "seldom"."""
    source, monitor, *_ = _connections(access, "Seldom", ["archive", "lookout"] + ["desk"] * count)
    agent, *_ = _agents(access, "Seldom", count)
    run = _runs([source], count, status="failed", deleted=count)
    finding = _findings([monitor], count, summary="Seldom seen", severity="critical")
    record = _records([source], count, "'seldom'")
    _records([source], count, "'seldom'", deleted_at=timezone.now(), deleted_by_run=run.pk)
    call = _calls(access, [source], [agent], count, tool="seldom", status="failed", writes=True)
    rows = {"source": source, "monitor": monitor, "agent": agent, "grant": agent.grants.get()}
    rows |= {"run": run, "finding": finding, "record": record, "call": call}
    return {name: str(row.pk) for name, row in rows.items()}


@transaction.atomic
def add_usual(access, size):
    fifth = size.connections // 5
    desks = _connections(access, "Usual", ["desk"] * 2 * fifth)
    monitors = _connections(access, "Usual", ["lookout"] * fifth)
    sources = _connections(access, "Usual", ["archive"] * 2 * fifth)
    agents = _agents(access, "Usual", size.agents)
    _runs(monitors + sources, size.runs, status="succeeded")
    _findings(monitors, size.findings, summary="Usual wear", severity="warning")
    _findings(monitors, size.findings, summary="Usual wear", severity="info", status="resolved")
    words = (f"CASE WHEN n % {every} = 0 THEN '{w} ' ELSE '' END" for w, every in WORDS.items())
    _records(sources, size.records, " || ".join([*words, "'usual'"]))
    _records(sources, max(size.records // 20, 200), "'usual'", deleted_at=timezone.now())
    _calls(access, desks, agents, size.calls, tool="read", status="succeeded", writes=False)


def _connections(access, name, kinds):
    start, shared = access.connections().count(), {"version": "1", "reach": "public"}
    made = Connection.objects.bulk_create(
        Connection(
            data_set=access.data_set,
            integration=kind,
            name=f"{name} {number}",
            slug=f"{name.lower()}-{number}",
            schedule="",
            **shared,
        )
        for number, kind in enumerate(kinds, start)
    )
    with database.cursor() as cursor:
        cursor.executemany(
            "UPDATE integrations_connection SET encrypted_settings = %s WHERE id = %s",
            [(stored.seal(each, {}), each.pk) for each in made],
        )
    revision.bump()
    return made


def _agents(access, name, count):
    made = Agent.objects.bulk_create(
        Agent(data_set=access.data_set, name=f"{name} {number}") for number in range(count)
    )
    Grant.objects.bulk_create(Grant(agent=each) for each in made)
    ApiKey.objects.bulk_create(ApiKey(agent=each, digest=f"none-{each.pk}") for each in made)
    return made


def _runs(sources, count, **values):
    now = timezone.now()
    run = Run(started_at=now, finished_at=now, **values)
    return _copy(run, count, connection_id=_one_of(sources))


def _findings(monitors, count, **values):
    seen = dict.fromkeys(["first_seen", "last_seen", "opened_at"], timezone.now())
    finding, mark = Finding(kind="disk", target="bay", **seen, **values), uuid.uuid4().hex
    return _copy(finding, count, connection_id=_one_of(monitors), fingerprint=f"'{mark}' || n")


def _records(sources, count, words, **values):
    data_set_id = sources[0].data_set_id
    sequence = change_feed.advance(data_set_id)
    first = _copy(
        Record(data_set_id=data_set_id, sequence=sequence, synced_at=timezone.now(), **values),
        count,
        connection_id=_one_of(sources, f"n * {len(sources)} / {count}"),
        external_id=f"'{sequence}-' || n",
        title="'page ' || n",
        text=f"'{FILLER}' || {words}",
    )
    # The indexer would take minutes. Text in plain lower case is its own list of terms.
    entry = {
        "sqlite": "(rowid, title, text) SELECT connection_id << 40 | id, title, text",
        "postgresql": "SELECT id, connection_id, "
        "array_to_tsvector(string_to_array(title || ' ' || text, ' '))",
    }[database.vendor]
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO integrations_search_entry {entry} FROM integrations_record "
            f"WHERE id >= {first.pk} AND deleted_at IS NULL ORDER BY connection_id, id"
        )
        cursor.execute(
            "UPDATE integrations_search_progress SET sequence = %s WHERE data_set_id = %s",
            [sequence + 1, data_set_id],
        )
    return first


def _calls(access, connections, agents, count, **values):
    call = calls.new(access, connections[0], "", Call.Via.REST)
    vars(call).update(values, arguments={"value": 7}, user_id=None)
    start = audit.first_id_at(timezone.now() - timedelta(hours=1)).hex[:20]
    digits = f"'{start}' || (100000000000 + n)"
    _copy(
        call,
        count,
        id=f"CAST({digits} AS {Call._meta.pk.db_type(database)})",
        connection_id=_one_of(connections),
        agent_id=_one_of(agents),
    )
    return Call.objects.get(pk=f"{start}100000000000")


def _one_of(rows, place="n"):
    """SQL for the id of each in turn. They were made together, so their ids are in a row."""
    return f"{rows[0].pk} + {place} % {len(rows)}"


def _copy(row, count, **varying):
    """Store so many like `row`. `varying` is SQL by column, in which `n` counts them."""
    model = type(row)
    fixed = [f for f in model._meta.fields if not f.primary_key and f.column not in varying]
    columns = ", ".join(f'"{name}"' for name in [*varying, *(f.column for f in fixed)])
    values = [sql.replace("%", "%%") for sql in varying.values()] + ["%s"] * len(fixed)
    last = model.objects.order_by("pk").last()
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({columns}) WITH RECURSIVE numbers(n) AS "
            f"(SELECT CAST(0 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count - 1}) "
            f"SELECT {', '.join(values)} FROM numbers",
            [f.get_db_prep_save(f.pre_save(row, True), database) for f in fixed],
        )
    return model.objects.filter(**{"pk__gt": last.pk} if last else {}).order_by("pk").first()

"""The parts of `scale` that run inside an installation. Each prints its answer as JSON."""

import json
import statistics
import sys
import time

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.db import connection as database  # noqa: E402

from integrations.services.access import Caller, enter  # noqa: E402
from integrations.services.search import finder  # noqa: E402
from tests import crowd  # noqa: E402

FULL_PAGE = 120
LARGE = crowd.Size(
    connections=10_000, agents=1000, runs=100_000, findings=25_000, records=10**6, calls=10**6
)
TOP = 20
# The best matches, ranked as Tidegate ranks them, with what a list shows of each.
OWN_QUERY = """
    SELECT r.id, title, url, text FROM ({}) AS best JOIN integrations_record r ON r.id = best.id
    ORDER BY rank, r.id
"""
BEST = {
    "sqlite": f"""
        SELECT rowid & {2**40 - 1} AS id, bm25(integrations_search_entry, 10, 1) AS rank
        FROM integrations_search_entry WHERE integrations_search_entry MATCH %(word)s
        ORDER BY 2, rowid LIMIT {TOP}
    """,
    "postgresql": f"""
        SELECT record_id AS id, -ts_rank(terms, %(word)s::tsquery) AS rank
        FROM integrations_search_entry WHERE terms @@ %(word)s::tsquery
        ORDER BY 2, length(terms), record_id LIMIT {TOP}
    """,
}


def small(access):
    return fill(access, crowd.Size.of_each(FULL_PAGE))


def large(access):
    return fill(access, LARGE)


def fill(access, size):
    ids = crowd.add_rare(access, FULL_PAGE)
    crowd.add_usual(access, size)
    if database.vendor == "postgresql":
        with database.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # As it would by itself, in the middle of the timing.
    return ids


def search(access):
    """By word, the seconds that the database and the service take."""
    with database.cursor() as cursor:
        if database.vendor == "postgresql":
            cursor.execute("SET work_mem = '64MB'")  # What Tidegate allows its own query.

        def own(word):
            cursor.execute(OWN_QUERY.format(BEST[database.vendor]), {"word": word})
            return [row[0] for row in cursor.fetchall()]

        def service(word):
            hits = finder.search(access, word, limit=TOP).hits
            assert all(word in str(hit.snippet) for hit in hits)
            return [hit.record.pk for hit in hits]

        return {word: interleaved([own, service], word) for word in crowd.WORDS}


def interleaved(searches, word):
    own, service = (set(each(word)) for each in searches)
    assert own == service and len(own) == TOP, (own, service)
    rounds, deadline = [], time.perf_counter() + 1
    while len(rounds) < 5 or time.perf_counter() < deadline:
        rounds.append([seconds(each, word) for each in searches])
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


if __name__ == "__main__":
    part = {each.__name__: each for each in (small, large, search)}[sys.argv[1]]
    print(json.dumps(part(enter(Caller(user=User.objects.get(is_superuser=True)), "shop"))))

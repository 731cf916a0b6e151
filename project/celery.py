from typing import Any

from celery import Celery
from celery.signals import task_postrun
from django.db import connections

from . import embedded_broker

SECONDS_BETWEEN = {
    "integrations.sweep": 15,
    "integrations.renew": 15,
    "integrations.notify": 15,
    "integrations.verify": 60,
    "project.prune_broker": 300,
}
# Four syncs, two indexers, one for each task above, and one to drop what finds its slots taken.
THREADS = 4 + 2 + len(SECONDS_BETWEEN) + 1

# Celery's Django fix-up would put the working folder first on the import path.
app = Celery("tidegate", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    imports=["integrations.tasks"],
    beat_schedule={
        # A backlog is dropped, but not so soon that a host's wrong clock would drop them all.
        task: {"task": task, "schedule": seconds, "options": {"expires": seconds + 120}}
        for task, seconds in SECONDS_BETWEEN.items()
    },
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_acks_late=True,
    task_ignore_result=True,
    worker_concurrency=THREADS,
    worker_enable_remote_control=False,
    worker_pool="threads",
    worker_prefetch_multiplier=1,
)
app.set_default()


def _transport_defaults() -> dict[str, Any]:
    # Requests publish too, and must not wait for a broker that is down.
    options: dict[str, Any] = {"max_retries": 0}
    if not embedded_broker.is_used():
        options |= {"socket_connect_timeout": 1, "socket_timeout": 2}
    return {"broker_transport_options": options}


app.add_defaults(_transport_defaults)


@app.task(name="project.prune_broker")
def prune_broker() -> None:
    embedded_broker.prune(app)


@task_postrun.connect
def _close_database(**_: Any) -> None:
    # Each task connects anew, so none inherits a connection that a restart has broken.
    connections.close_all()

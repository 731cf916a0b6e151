"""The broker that needs no service: Celery's messages in an SQLite file of their own."""

from typing import Any

from celery import Celery
from django.conf import settings
lazy from kombu.transport.sqlalchemy import Transport

from .locks import file_lock

POLL_SECONDS = 0.1


def is_used() -> bool:
    return settings.CELERY_BROKER_URL.startswith("sqla")


def prepare(app: Celery) -> None:
    if not is_used():
        return

    # As a transport option, this would be passed on to SQLAlchemy, which refuses it.
    Transport.polling_interval = POLL_SECONDS
    # Processes that create the tables and the queue at the same moment would collide.
    with file_lock("broker"), app.connection_for_write() as connection:
        for queue in app.amqp.queues.values():
            queue(connection.default_channel).declare()
    prune(app)


def prune(app: Celery) -> None:
    """The transport marks a message as delivered, but never deletes it."""
    if not is_used():
        return
    with app.connection_for_write() as connection:
        channel: Any = connection.default_channel
        with channel.session as session:
            session.query(channel.message_cls).filter_by(visible=False).delete()
            session.commit()

"""Building a type's manager, for a run or a preview."""

from collections.abc import Callable

from ...sdk import BaseIntegrationManager, Listing, Report


def build(
    cls: type[BaseIntegrationManager],
    *,
    data_set_id: int,
    connection_id: int,
    dry_run: bool,
    store: Callable[[Listing], None],
    report: Callable[[Report], None],
) -> BaseIntegrationManager:
    """The author's `__init__` takes no arguments, and can already use what the host supplies."""
    manager = cls.__new__(cls)
    manager.data_set_id, manager.connection_id = data_set_id, connection_id
    manager.dry_run, manager.store, manager.report = dry_run, store, report
    cls.__init__(manager)
    return manager

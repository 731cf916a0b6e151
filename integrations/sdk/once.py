import threading
from functools import cached_property
from typing import Any, Self, overload

_building = threading.RLock()


class built_once[Value](cached_property[Value]):
    """A cached property that all threads must share. The plain one may give each its own."""

    @overload
    def __get__(self, instance: None, owner: type[Any] | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Value: ...
    def __get__(self, instance: object, owner: type[Any] | None = None) -> Any:
        with _building:
            return super().__get__(instance, owner)

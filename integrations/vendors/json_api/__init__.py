"""Any API that lists items as JSON."""

from .source import JsonApi

__all__ = ["JsonApi"]

"""WordPress through its REST API, as a document source and as a document publisher."""

from .publisher import WordPressPublisher
from .source import WordPressSource

__all__ = ["WordPressPublisher", "WordPressSource"]

"""MediaWiki through its Action API, as a document source and as a document publisher."""

from .publisher import MediaWikiPublisher
from .source import MediaWikiSource

__all__ = ["MediaWikiPublisher", "MediaWikiSource"]

"""Everything that the author of an integration imports."""

from .base import BaseIntegration
from .documents import (
    Document,
    DocumentManager,
    DocumentPublisher,
    DocumentSource,
    DocumentSummary,
)
from .errors import ErrorKind, IntegrationError
from .files import check_file_size, file_to_text, is_readable
from .oauth import BaseOAuthIntegration, OAuthClient, OAuthSettings
from .providers import BaseToolProvidingIntegration, ToolDef, ToolResult
from .settings import RequiredFieldsModel
from .sync import (
    BaseIntegrationManager,
    Checkpoint,
    Deleted,
    Incomplete,
    Listing,
    Record,
    Skipped,
    SyncItem,
)
from .text import html_to_text
from .token_endpoint import OAuthError, OAuthProvider
from .tools import Undoable, tool, undoes

__all__ = [
    "BaseIntegration",
    "BaseIntegrationManager",
    "BaseOAuthIntegration",
    "BaseToolProvidingIntegration",
    "Checkpoint",
    "Deleted",
    "Document",
    "DocumentManager",
    "DocumentPublisher",
    "DocumentSource",
    "DocumentSummary",
    "ErrorKind",
    "Incomplete",
    "IntegrationError",
    "Listing",
    "OAuthClient",
    "OAuthError",
    "OAuthProvider",
    "OAuthSettings",
    "Record",
    "RequiredFieldsModel",
    "Skipped",
    "SyncItem",
    "ToolDef",
    "ToolResult",
    "Undoable",
    "check_file_size",
    "file_to_text",
    "html_to_text",
    "is_readable",
    "tool",
    "undoes",
]

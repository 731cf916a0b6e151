"""Everything that the author of an integration imports."""

from .base import BaseIntegration
from .clients import writing
from .documents import (
    Document,
    DocumentManager,
    DocumentPublisher,
    DocumentSource,
    DocumentSummary,
)
from .errors import ErrorKind, IntegrationError, NotSentError, as_integration_error
from .files import check_file_size, file_to_text, is_readable
from .guard import MAX_RESPONSE_BYTES
from .issues import Issue, IssueComment, IssueSummary, IssueTracker
from .listings import FilePatterns, ListedFile, file_records, is_wanted, short_id, skip_or_raise
from .monitors import (
    Check,
    Condition,
    InfrastructureMonitor,
    MonitorManager,
    MonitorSettings,
    Observation,
    Report,
    Severity,
    Unobserved,
    capped,
)
from .oauth import BaseOAuthIntegration, OAuthClient, OAuthSettings
from .providers import BaseToolProvidingIntegration, ToolDef, ToolResult
from .roots import MANUAL, file_roots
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
    Unchanged,
)
from .text import html_to_text
from .titles import html_to_line
from .token_endpoint import OAuthError, OAuthProvider
from .tools import Undoable, tool, undoes

__all__ = [
    "MANUAL",
    "MAX_RESPONSE_BYTES",
    "BaseIntegration",
    "BaseIntegrationManager",
    "BaseOAuthIntegration",
    "BaseToolProvidingIntegration",
    "Check",
    "Checkpoint",
    "Condition",
    "Deleted",
    "Document",
    "DocumentManager",
    "DocumentPublisher",
    "DocumentSource",
    "DocumentSummary",
    "ErrorKind",
    "FilePatterns",
    "Incomplete",
    "InfrastructureMonitor",
    "IntegrationError",
    "Issue",
    "IssueComment",
    "IssueSummary",
    "IssueTracker",
    "ListedFile",
    "Listing",
    "MonitorManager",
    "MonitorSettings",
    "NotSentError",
    "OAuthClient",
    "OAuthError",
    "OAuthProvider",
    "OAuthSettings",
    "Observation",
    "Record",
    "Report",
    "RequiredFieldsModel",
    "Severity",
    "Skipped",
    "SyncItem",
    "ToolDef",
    "ToolResult",
    "Unchanged",
    "Undoable",
    "Unobserved",
    "as_integration_error",
    "capped",
    "check_file_size",
    "file_records",
    "file_roots",
    "file_to_text",
    "html_to_line",
    "html_to_text",
    "is_readable",
    "is_wanted",
    "short_id",
    "skip_or_raise",
    "tool",
    "undoes",
    "writing",
]

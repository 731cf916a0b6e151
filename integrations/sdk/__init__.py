"""Everything that the author of an integration imports."""

from .addresses import is_same_origin
from .base import BaseIntegration
from .clients import server_time, writing
from .credentials import basic_auth, bearer_header, both_or_neither, check_headers, is_header_name
from .documents import (
    Document,
    DocumentManager,
    DocumentPublisher,
    DocumentSource,
    DocumentSummary,
)
from .errors import (
    ErrorKind,
    IntegrationError,
    NotSentError,
    as_integration_error,
    concerns_every_item,
)
from .files import FileToText, check_file_size, file_to_text, is_readable, reading_files
from .guard import MAX_RESPONSE_BYTES
from .issues import Issue, IssueComment, IssueSummary, IssueTracker
from .listings import FilePatterns, ListedFile, file_records, is_wanted, short_id, skip_or_raise
from .monitors import (
    Check,
    Condition,
    InfrastructureMonitor,
    Limit,
    MonitorManager,
    MonitorSettings,
    Observation,
    Report,
    Severity,
    Unobserved,
    capped,
    capped_evidence,
    inventory_record,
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
from .text import html_to_line, html_to_text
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
    "FileToText",
    "Incomplete",
    "InfrastructureMonitor",
    "IntegrationError",
    "Issue",
    "IssueComment",
    "IssueSummary",
    "IssueTracker",
    "Limit",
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
    "basic_auth",
    "bearer_header",
    "both_or_neither",
    "capped",
    "capped_evidence",
    "check_file_size",
    "check_headers",
    "concerns_every_item",
    "file_records",
    "file_roots",
    "file_to_text",
    "html_to_line",
    "html_to_text",
    "inventory_record",
    "is_header_name",
    "is_readable",
    "is_same_origin",
    "is_wanted",
    "reading_files",
    "server_time",
    "short_id",
    "skip_or_raise",
    "tool",
    "undoes",
    "writing",
]

"""A successful reply as a tool's result."""

import base64

import httpx
from pydantic_core import from_json

from integrations.sdk import IntegrationError, ToolResult

MAX_BINARY_BYTES = 5 * 1024 * 1024

_SHOWN_HEADERS = ("location", "content-type", "content-length", "etag", "last-modified")


def result_of(response: httpx.Response) -> ToolResult:
    status = response.status_code
    if status in (301, 307, 308):
        raise IntegrationError(
            "http",
            f"The server answered {status}: this has moved to {response.headers.get('location')}. "
            "A write is not sent on to another address.",
        )
    is_unchanged = status == 304 and response.request.method in ("GET", "HEAD")
    # Only 303 says that the work is done. A 302 leads to a sign-in page as often as to a result.
    if status >= 300 and status != 303 and not is_unchanged:
        raise IntegrationError(
            "body",
            f"The server answered {status} (Location: {response.headers.get('location')}), which "
            "does not say whether it acted. Check that, and the credentials, before trying again.",
        )
    if status >= 300 or not response.content:
        names = _SHOWN_HEADERS if response.request.method == "HEAD" else ("location",)
        shown = {name: response.headers[name] for name in names if name in response.headers}
        return ToolResult({"status": status, **shown})
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith(("/json", "+json")):
        try:
            result = ToolResult(from_json(response.content))
        except ValueError:
            return ToolResult(response.text)
        # An API's own list may look like MCP content blocks. A tuple is never taken for them.
        return ToolResult(tuple(result.content)) if result.blocks else result
    if media_type.startswith("text/") or response.charset_encoding or _is_text(response.content):
        return ToolResult(response.text)
    return _binary(response, media_type or "application/octet-stream")


def _is_text(content: bytes) -> bool:
    try:
        return "\x00" not in content.decode()
    except UnicodeDecodeError:
        return False


def _binary(response: httpx.Response, media_type: str) -> ToolResult:
    if (size := len(response.content)) > MAX_BINARY_BYTES:
        note = "The content is over the limit of 5 MB for binary results, and is left out."
        return ToolResult({"content-type": media_type, "content-length": size, "note": note})
    data, family = base64.b64encode(response.content).decode(), media_type.partition("/")[0]
    if family in ("image", "audio"):
        return ToolResult([{"type": family, "data": data, "mimeType": media_type}])
    # Without the query, which may hold the key.
    uri = str(response.url.copy_with(query=None))
    resource = {"uri": uri, "mimeType": media_type, "blob": data}
    return ToolResult([{"type": "resource", "resource": resource}])

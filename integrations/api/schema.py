"""What the OpenAPI schema cannot work out from the views."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension

from . import problems

_PROBLEM = {
    "type": "object",
    "description": "An RFC 9457 problem. `errors` holds messages by the path of their field.",
    "required": ["type", "title", "status", "detail", "errors"],
    "properties": {
        "type": {"type": "string"},
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "detail": {"type": "string"},
        "errors": {
            "type": "object",
            "additionalProperties": {"type": "array", "items": {"type": "string"}},
        },
    },
}
_RATE_LIMITED = {
    "description": "The key is over its rate limit.",
    "headers": {
        "Retry-After": {
            "description": "Seconds until the key may be used again.",
            "required": True,
            "schema": {"type": "integer", "minimum": 1},
        }
    },
}


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "integrations.api.drf.KeyAuthentication"
    name = "key"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def add_problems(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Problem"] = _PROBLEM
    content = {problems.CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            responses = operation["responses"]
            responses["429"] = _RATE_LIMITED
            responses["4XX"] = {"description": "Refused."}
            # A status with a body of its own, as a denied call has, can be a refusal too.
            for status in [status for status in responses if status.startswith("4")]:
                described = responses[status]
                responses[status] = described | {"content": described.get("content", {}) | content}
    return result

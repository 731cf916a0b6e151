"""A plug-in with the tools that the official conformance suite calls by name.

Connections called "test" and "json" supply the first word of each name.
"""

from integrations.sdk import BaseToolProvidingIntegration, ToolDef, ToolResult

TEXT = {"type": "text", "text": "High water at six."}
IMAGE = {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}
RESOURCE = {
    "type": "resource",
    "resource": {"uri": "test://tides", "mimeType": "text/plain", "text": "Six o'clock"},
}
RESULTS = {
    "simple_text": ToolResult([TEXT]),
    "image_content": ToolResult([IMAGE]),
    "audio_content": ToolResult([AUDIO]),
    "embedded_resource": ToolResult([RESOURCE]),
    "multiple_content_types": ToolResult([TEXT, IMAGE, RESOURCE]),
    "error_handling": ToolResult([TEXT], is_error=True),
}
SCHEMAS = {
    "custom_headers": {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}},
    "schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object"}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {}, "email": {}},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["address"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}


class SuiteTools(BaseToolProvidingIntegration):
    TYPE = "suite_tools"
    NAME = "Suite tools"

    async def get_tools(self):
        return [
            ToolDef(name, "A tool for the suite.", SCHEMAS.get(name, {}), writes=False)
            for name in [*RESULTS, *SCHEMAS]
        ]

    async def call_tool(self, name, arguments):
        return RESULTS.get(name, ToolResult([TEXT]))

"""MCP requests as they are on the wire, sent to the application in this process."""

import httpx

from tests.host import AsgiTransport

NEW = "2026-07-28"
OLD = "2025-11-25"


class Wire:
    def __init__(self, key, revision=NEW, path="/mcp/handbook"):
        self.revision, self.path = revision, path
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(
            transport=AsgiTransport(), base_url="http://testserver", headers=headers
        )

    def send(self, method="tools/list", headers=None, meta=None, **params):
        headers = {"MCP-Protocol-Version": self.revision} | (headers or {})
        params["_meta"] = meta or {}
        if self.revision == NEW:
            headers |= {"Mcp-Method": method, "Mcp-Name": params.get("name", "")}
            params["_meta"] |= {
                "io.modelcontextprotocol/protocolVersion": NEW,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.http.post(self.path, json=body, headers=headers)

    def tools(self):
        return {tool["name"]: tool for tool in self.send().json()["result"]["tools"]}

    def call(self, name, arguments=None, meta=None):
        response = self.send("tools/call", meta=meta, name=name, arguments=arguments or {})
        assert "result" in response.json(), response.text
        return response.json()["result"]

    def data(self, name, arguments=None, meta=None):
        return self.call(name, arguments, meta)["structuredContent"]

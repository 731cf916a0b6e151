"""Against oidc-provider, where reusing a refresh token also ends the newest one."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from tests.servers.node import script_command
from tests.servers.processes import answers, free_port, running
from tests.servers.tidegate import Tidegate

# POST /expire ends the newest access token at once, and says how often one was refreshed.
PROVIDER = """
import Provider from "oidc-provider";

const [port, callback] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{
    client_id: "app", client_secret: "throwaway", redirect_uris: [callback],
    grant_types: ["authorization_code", "refresh_token"],
  }],
  features: { revocation: { enabled: true } },
  pkce: { required: () => true },
  rotateRefreshToken: true,
});
let newest, requests = 0;
provider.on("access_token.saved", (token) => { newest = token; });
provider.use(async (context, next) => {
  if (context.path === "/token") requests += 1;
  if (context.path !== "/expire") return next();
  await newest.destroy();
  context.body = { refreshes: requests - 1 };
});
provider.listen(Number(port), "127.0.0.1");
"""
PLUGINS = {
    "TIDEGATE_INTEGRATION_PLUGINS": "tests.plugins.Guarded",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}
INSIDE = "data-sets/handbook"


def sign_in_and_consent(server, url):
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        browser.get(f"{server.url}/login/")
        form = {"username": server.username, "password": server.password}
        form["csrfmiddlewaretoken"] = browser.cookies["tidegate_csrf"]
        browser.post(f"{server.url}/login/", data=form)
        page = browser.get(url)
        while prompt := re.search(r'name="prompt" value="(\w+)"', page.text):
            page = browser.post(page.url, data={"prompt": prompt[1], "login": "a", "password": "b"})
        assert "is connected" in page.text


def test_twenty_callers_in_two_processes_cause_one_refresh_fifty_times_running(tmp_path):
    first = Tidegate(tmp_path / "first", PLUGINS)
    second = Tidegate(tmp_path / "second", PLUGINS | {"TIDEGATE_DATA_DIR": str(first.data_dir)})
    port = free_port()
    issuer = f"http://127.0.0.1:{port}"
    command = [*script_command("oidc-provider", PROVIDER), port, f"{first.url}/oauth/callback/"]
    with (
        running(command, tmp_path / "provider.log", lambda: answers(f"{issuer}/jwks")),
        first.serving("--web-only"),
        second.serving("--web-only"),
        ThreadPoolExecutor(20) as threads,
    ):
        admin = first.client()
        admin.post("data-sets/", json={"name": "Handbook"})
        config = {"base_url": issuer, "client_id": "app", "client_secret": "throwaway"}
        admin.post(f"{INSIDE}/connections/", json={"integration": "guarded", "config": config})
        sign_in_and_consent(first, admin.post(f"{INSIDE}/connections/1/oauth/start/").json()["url"])
        callers = [
            (server.client(first.admin_key()), tool)
            for server in (first, second)
            for tool in ("me", "async_me") * 5
        ]
        together = threading.Barrier(20)

        def call(caller):
            together.wait()
            return caller[0].post(f"{INSIDE}/resolve/guarded/{caller[1]}/").json()

        def expire():
            return admin.post(f"{issuer}/expire").json()["refreshes"]

        for done in range(50):
            assert expire() == done
            for outcome in threads.map(call, callers):
                assert outcome["result"] == {"sub": "a"}, outcome
        assert expire() == 50
        assert "has revoked" in admin.post(f"{INSIDE}/connections/1/oauth/disconnect/").text

import json
import re

import httpx

from tests.servers.processes import wait_until


def test_a_failing_sync_reaches_a_webhook(tidegate, upstream):
    upstream.routes["/c4nary-hook"] = {}
    browser = httpx.Client(base_url=tidegate.url, trust_env=False, timeout=60)
    with tidegate.client() as api, browser:

        def submit(path, **fields):
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(path).text)[1]
            reply = browser.post(path, data={"csrfmiddlewaretoken": token, **fields})
            assert reply.status_code == 302, reply.text

        api.post("data-sets/", json={"name": "Handbook"}).raise_for_status()
        submit("/login/", username=tidegate.username, password=tidegate.password)
        url = f"json://127.0.0.1:{upstream.server_port}/c4nary-hook"
        submit("/data-sets/handbook/settings/notifications/", name="Ops", url=url, kinds="sync")
        feed = {"integration": "feed", "name": "News", "config": {"url": f"{upstream.url}/gone"}}
        api.post("data-sets/handbook/connections/", json=feed).raise_for_status()

    [seen] = wait_until(lambda: [each for each in upstream.seen if each.method == "POST"], 90)
    told = json.loads(seen.body)
    assert told["title"] == "Handbook: 1 sync is failing"
    assert told["message"].endswith(f"{tidegate.url}/data-sets/handbook/connections/")
    assert "c4nary" not in tidegate.output

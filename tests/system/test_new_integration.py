import subprocess
import sys

from tests.servers.tidegate import Tidegate


def test_the_new_package_installs_passes_its_tests_and_syncs(tmp_path, upstream):
    site = tmp_path / "site"
    server = Tidegate(tmp_path, {"PYTHONPATH": str(site)})

    def python(*arguments):
        command = [sys.executable, "-m", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=server.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert server.run("new-integration", 'Acme "Pager"').returncode == 0
    for taken in ("acme-pager", "nats", "3", "灯台"):
        refusal = server.run("new-integration", taken)
        assert refusal.returncode == 1 and "Traceback" not in refusal.stderr
    offline = ("--no-deps", "--no-build-isolation", "--no-index")
    python("pip", "install", *offline, "--target", site, "./tidegate-acme-pager")
    assert " passed" in python("pytest", "tidegate-acme-pager")

    item = {"id": 1, "title": "Tides", "text": "Twice a day."}
    upstream.routes["/items"] = {"items": [item], "next": None}
    with server.serving("--web-only"):
        api = server.client()
        [listed] = api.get("integrations/?q=pager").json()["results"]
        api.post("data-sets/", json={"name": "Handbook"})
        config = {"base_url": upstream.url, "api_token": "a-token"}
        api.post(
            "data-sets/handbook/connections/", json={"integration": "acme_pager", "config": config}
        )

    assert listed["name"] == "Acme Pager" and "In Acme Pager, " in listed["setup_steps"][0]
    assert ">A</text>" in (site / "tidegate_acme_pager" / "icon.svg").read_text()
    assert "succeeded, 1 added" in server.run("sync", "handbook").stdout

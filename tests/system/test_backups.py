"""Rotating the key, backing up and restoring, with the real command beside a running server."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.servers.processes import wait_until
from tests.servers.tidegate import Tidegate
from tests.system.steps import (
    HARBOUR,
    ROOT,
    connect,
    create_data_set,
    finished_run,
    ok,
    query,
    runs_of,
)

PLUGINS = {
    "TIDEGATE_INTEGRATION_PLUGINS": "tests.formats.plugins.Logbook,tests.system.paged.Paged",
    "PYTHONPATH": str(ROOT),
}
MANY_CALLS = """
import uuid
from django.db import transaction
from integrations.models import Call
from integrations.services.storage import vault

values = Call.objects.values().first()
calls = [Call(**values | {"id": uuid.uuid4(), "tool": "filler"}) for _ in range(1500)]
with transaction.atomic():
    for call in calls:
        call.encrypted_undo = vault.encrypt(str(call.pk), call, "undo")
    Call.objects.bulk_create(calls)
"""
READ_THEM = """
from integrations.models import Call
from integrations.services.storage import vault

calls = Call.objects.filter(tool="filler")
print(sum(vault.decrypt(call, "undo") == str(call.pk) for call in calls))
"""


def succeed(tidegate, *arguments):
    done = tidegate.run(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def agent_key(api):
    return ok(api.post(f"{HARBOUR}/agents/", json={"name": "Pilot", "access": "all"}))["key"]


def note(api, key):
    """An agent's write, which the administrator approves."""
    as_agent = {"Authorization": f"Bearer {key}"}
    call = ok(api.post(f"{HARBOUR}/tools/logbook_note/", json={"text": "calm"}, headers=as_agent))
    call = ok(api.post(f"{HARBOUR}/calls/{call['id']}/approve/", json={}))
    assert call["status"] == "succeeded", call
    return call


def test_rotation_under_writes_survives_kills(installation):
    installation.env |= PLUGINS
    key_file, stop = installation.data_dir / "encryption.key", threading.Event()
    with installation.serving("--web-only") as tidegate, tidegate.client() as api:
        create_data_set(api)
        logbook = connect(api, "logbook", {"api_token": "first token"})
        key = agent_key(api)
        written = [note(api, key)]
        succeed(tidegate, "shell", "-c", MANY_CALLS)
        old_key = key_file.read_text()
        ((old,),) = query(tidegate, "SELECT key_fingerprint FROM integrations_installation")

        def left():
            statement = (
                f"SELECT count(*) FROM integrations_call WHERE encrypted_undo LIKE '%{old}%'"
            )
            return query(tidegate, statement)[0][0]

        def keep_writing():
            while not stop.wait(0.25):
                config = {"api_token": f"token {len(written)}"}
                ok(api.patch(f"{HARBOUR}/connections/{logbook['id']}/", json={"config": config}))
                written.append(note(api, key))

        with ThreadPoolExecutor() as threads:
            writing = threads.submit(keep_writing)
            try:
                for has_begun in (lambda: key_file.read_text() != old_key, lambda: left() < 1200):
                    command = [tidegate.executable, "rotate-key"]
                    with subprocess.Popen(command, env=tidegate.env) as rotating:
                        wait_until(has_begun, 60)
                        rotating.kill()
                assert left()
                assert "Finished a rotation" in succeed(tidegate, "rotate-key")
            finally:
                stop.set()
        writing.result()

        assert left() == 0
        assert (tidegate.data_dir / "retired.key").read_text() == old_key
        (tidegate.data_dir / "retired.key").unlink()
        assert succeed(tidegate, "shell", "-v0", "-c", READ_THEM).strip() == "1500"
        for call in written:
            ok(api.post(f"{HARBOUR}/calls/{call['id']}/undo/", json={}))


def test_a_backup_made_during_a_sync_moves_to_postgresql_and_back(
    installation, postgres, upstream, tmp_path
):
    file, may_end = tmp_path / "a backup é", threading.Event()

    def page(seen):
        may_end.wait(0.1)
        return {"is_last": may_end.is_set()}

    upstream.routes["/page"] = page
    installation.env |= PLUGINS
    moved = Tidegate(tmp_path / "moved", PLUGINS | {"TIDEGATE_DATABASE_URL": postgres.url})
    with installation.serving() as first, first.client() as api:
        create_data_set(api)
        source = connect(api, "paged", {"base_url": upstream.url})
        wait_until(lambda: runs_of(api, source)[0]["added"], 60)
        assert "encryption.key" in succeed(first, "backup", file)
        may_end.set()
        assert finished_run(api, source)["status"] == "succeeded"

        assert "needs the encryption key" in moved.run("restore", file).stderr
        shutil.copy(first.data_dir / "encryption.key", moved.data_dir)
        succeed(moved, "restore", file)
        upstream.seen.clear()
        with moved.serving(), moved.client(first.admin_key()) as moved_api:
            run = finished_run(moved_api, source)
            # It went on from the checkpoint that belongs to the records in the backup.
            (request,) = upstream.seen
            pages = int(request.query["number"]) + 1
            assert (run["status"], run["added"], run["unchanged"]) == ("succeeded", pages * 10, 0)
            assert pages > 1
            connect(moved_api, "logbook", {"api_token": "made on PostgreSQL"})
            key = agent_key(moved_api)
            succeed(moved, "backup", file)
            assert "--replace" in moved.run("restore", file).stderr
            succeed(moved, "restore", file, "--replace")
            succeed(first, "restore", file, "--replace")

            for client in (moved_api, api):
                found = ok(client.get(f"{HARBOUR}/records/", params={"q": f"side{pages - 1}"}))
                assert len(found["results"]) == 10
                note(client, key)
                ok(client.post(f"{HARBOUR}/connections/{source['id']}/sync/", json={}))
                assert finished_run(client, source)["added"] == 10

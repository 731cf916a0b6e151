from integrations.services.operations import health, worker
from tests.host import client_for


def test_a_missing_key_is_degraded(agent, settings, monkeypatch):
    def ask():
        reply = client_for(None).get("http://testserver/healthz")
        return reply.status_code, reply.json()["status"], reply.json()["key"]

    monkeypatch.setattr(health, "WAIT_SECONDS", 60)
    worker.note_alive()
    assert ask() == (200, "ok", True)
    settings.ENCRYPTION_KEYS = ["another key"]
    assert ask() == (200, "degraded", False)

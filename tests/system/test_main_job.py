"""The main job on each kind of storage, and the search for its secrets afterwards."""

from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import pytest

from tests.system.steps import HARBOUR, connect, do_main_job, every_page, finished_run, signed_in

WRONG_PASSWORD = "wrong canary/+&=%~? 7f3a91c2d8e64b05"


def disguises(secret):
    raw = secret.encode()
    found = {raw, raw.hex().encode(), quote(raw).encode(), quote_plus(raw).encode()}
    # Base64 depends on where the secret starts in a group of three bytes. The ends vary too.
    for encode in (b64encode, urlsafe_b64encode):
        found |= {encode(bytes(offset) + raw)[4:-4] for offset in range(3)}
    return found


def files_in(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {str(path): path.read_bytes() for path in paths}


def use_a_wrong_password(tidegate, wiki):
    """Gives all that Tidegate says about the connections, the failing ones included."""
    settings = wiki.settings(password=WRONG_PASSWORD)
    with tidegate.client() as api:
        source = connect(api, "mediawiki_source", settings, "Wrong source")
        connect(api, "mediawiki_publisher", settings, "Wrong publisher")
        assert finished_run(api, source)["error_kind"] == "auth"
        call = api.post(f"{HARBOUR}/resolve/document-publisher/search/", json={"query": "tide"})
        assert call.json()["error"]["kind"] == "auth"
        invalid = {"integration": "mediawiki_source", "config": settings | {"url": "nowhere"}}
        refusal = api.post(f"{HARBOUR}/connections/", json=invalid)
        assert refusal.status_code == 400
        responses = [call, refusal, api.post(f"{HARBOUR}/connections/{source['id']}/verify/")]
        for route in ("connections", "runs", "records", "tools", "resolve/document-publisher"):
            responses.append(api.get(f"{HARBOUR}/{route}/").raise_for_status())
    with signed_in(tidegate) as client:
        pages = every_page(client)
    assert any(wiki.username in page.text for page in pages.values()), "No settings form was seen"
    said = {
        f"{each.request.method} {each.url}": f"{each.headers.raw}{each.text}".encode()
        for each in [*responses, *pages.values()]
    }
    verified = tidegate.run("verify", "--json")
    return said | {"verify": (verified.stdout + verified.stderr).encode()}


def assert_no_secret(places, wiki):
    # The search does reach what is stored: a record's text, and the broker's messages.
    for known in (b"Paraffin comes by boat", b"integrations.sync"):
        assert any(known in content for name, content in places.items() if name.startswith("/"))
    forms = disguises(wiki.bot_password) | disguises(WRONG_PASSWORD)
    assert [name for name, content in places.items() if any(f in content for f in forms)] == []


@pytest.mark.sqlite
def test_on_sqlite_with_no_other_service(installation, wiki):
    with installation.serving() as tidegate:
        do_main_job(tidegate, wiki)
        said = use_a_wrong_password(tidegate, wiki)
    assert "Traceback" not in tidegate.output
    assert_no_secret(said | files_in(tidegate.log.parent), wiki)


def test_on_postgresql_and_redis(installation, wiki, postgres, redis):
    installation.env |= {"TIDEGATE_DATABASE_URL": postgres.url, "TIDEGATE_BROKER_URL": redis.url}
    with installation.serving() as tidegate:
        do_main_job(tidegate, wiki)
        said = use_a_wrong_password(tidegate, wiki)
    assert "Traceback" not in tidegate.output
    assert list(tidegate.data_dir.glob("*.sqlite3")) == []
    assert_no_secret(said | files_in(tidegate.log.parent, postgres.folder, redis.folder), wiki)

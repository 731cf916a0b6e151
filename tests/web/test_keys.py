import re

import pytest

from integrations.models import Agent, ApiKey
from integrations.services.team import keys

TERMS = {"name": "<b>CI", "expires_at": "31 march 2099", "requests_per_minute": "1200"}


def key_in(response):
    return keys.look_up(re.search(r"tg_\w{20,}", response.text)[0])


@pytest.fixture(params=["own", "agent's"])
def places(request, root):
    """Where keys are made, and where they are listed."""
    if request.param == "own":
        return "/account/keys/", "/account/keys/"
    agent = key_in(root.post("agents/", {"name": "Assistant", "access": "all"})).agent
    return f"agents/{agent.pk}/keys/", f"agents/{agent.pk}/"


def test_a_key_is_made_listed_and_rotated(root, places):
    under, listing = places
    old = key_in(root.post(under, TERMS))
    html = root.get(listing).text
    assert "&lt;b&gt;CI" in html and "<b>CI" not in html
    assert "Expires 31 Mar 2099, 23:59 UTC" in html and "1,200 requests a minute" in html

    rotate = f"{under}{old.pk}/rotate/"
    assert 'value="1 day"' in root.get(rotate).text
    assert "a number and a unit" in root.post(rotate, {"grace": "5"}).text
    assert key_in(root.post(rotate, {"grace": "2 hours"})).name == "<b>CI"
    html = root.get(listing).text
    assert "Retiring" in html and rotate not in html
    assert "already rotated" in root.post(rotate).text


def test_a_refused_form_keeps_what_was_typed(root, places):
    count = ApiKey.objects.count()
    html = root.post(places[0], TERMS | {"expires_at": "1/2/2099"}).text
    assert "could mean two days" in html and 'value="1200"' in html
    assert ApiKey.objects.count() == count


def test_an_agents_first_key_takes_terms(root):
    root.post("agents/", TERMS | {"access": "all", "expires_at": "2001-01-01"})
    assert not Agent.objects.exists()
    key = key_in(root.post("agents/", TERMS | {"access": "all"}))
    assert (key.expires_at.year, key.requests_per_minute) == (2099, 1200)


def test_others_cannot_rotate(root, member, places):
    rotate = f"{places[0]}{key_in(root.post(places[0])).pk}/rotate/"
    operator = member("operator")
    assert rotate not in operator.get(places[1]).text
    assert operator.post(rotate).status_code in (403, 404)
    assert not ApiKey.objects.exclude(rotated_at=None).exists()

import re
import sys
from base64 import b64decode

import pytest
from django.template import Context, Template

from integrations.registry import registry
from integrations.sdk import BaseIntegration

SVG = '<svg xmlns="http://www.w3.org/2000/svg">{}</svg>'


def plugin(**members):
    return type("Pager", (BaseIntegration,), {"TYPE": "pager", "NAME": "Pager", **members})


def listed(browser, **query):
    page = browser.get("connections/add/", query).text
    return set(re.findall(r'class="title" href=".*/add/(\w+)/"', page))


def icon(entry):
    tag = Template("{% load catalogue %}{% integration_icon entry %}")
    return tag.render(Context({"entry": entry}))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": " WIKIS "}, {"mediawiki_source", "mediawiki_publisher"}),
        ({"q": "nats"}, {"nats"}),
        ({"q": "minio"}, {"s3"}),
        ({"q": "tracker, Forgejo"}, {"gitea"}),
        ({"q": "jetstream"}, {"nats"}),
        ({"q": "wiki", "type": "Document publisher"}, {"mediawiki_publisher"}),
        ({"type": "Issue tracker"}, {"gitea", "github"}),
    ],
)
def test_search_and_filter(root, query, found):
    assert listed(root, **query) == found


def test_everything_is_listed_until_nothing_matches(root):
    assert listed(root) == set(registry().integrations)

    page = root.get("connections/add/", {"q": '"><b>zebra'}).text
    assert "Nothing matches" in page and "<b>zebra" not in page


def test_a_plugins_steps_stay_text_and_its_icon_stays_an_image(root, register):
    svg = SVG.format("<script>alert(1)</script>")
    register(plugin(ICON=svg, SETUP_STEPS=["Open <b>Keys</b> {now}.", "Run `<i>`."]))

    page = root.get("connections/add/pager/").text

    assert "<li>Open &lt;b&gt;Keys&lt;/b&gt; {now}.</li><li>Run <code>&lt;i&gt;</code>." in page
    assert "alert(1)" not in page
    assert b64decode(re.search(r'<img class="icon" src=".*?base64,(.*?)"', page)[1]) == svg.encode()


def test_without_either_there_is_an_initial_and_the_usual_steps(root, register):
    entry = register(plugin(NAME="<Pager>")).integrations["pager"]

    assert ">&lt;</span>" in icon(entry) and ">?</span>" in icon(None)
    assert "<li>Fill in the form" in root.get("connections/add/pager/").text


def test_an_icon_is_found_beside_the_module(register, tmp_path, monkeypatch):
    module = type(sys)("pager")
    module.__file__ = str(tmp_path / "pager.py")
    monkeypatch.setitem(sys.modules, "pager", module)
    base = plugin(__module__="pager")
    register(base)

    for name in ("icon.svg", "pager.svg"):
        (tmp_path / name).write_text(SVG.format(name))
        found = register().integrations
        assert found["pager"].icon == SVG.format(name)


def test_the_page_and_the_api_give_this_installations_callback(space, admin, settings):
    settings.PUBLIC_URL = "https://gate.example"
    callback = "https://gate.example/oauth/callback/"
    query, key = {"q": "forgejo tracker"}, {"Authorization": f"Bearer {space.key}"}

    [found] = admin.get("/api/v1/integrations/", query, headers=key).json()["results"]

    assert found["description"].startswith("Let agents search")
    assert f"`{callback}`" in found["setup_steps"][-1]
    assert f"<code>{callback}</code>" in admin.get("connections/add/gitea/").text

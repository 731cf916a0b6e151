from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, anchors, links


def relative_links(page):
    for link in links(page):
        if not (parts := urlsplit(link)).scheme:
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield link, target, unquote(parts.fragment)


def broken_links(page):
    return [
        link
        for link, target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_link_and_anchor_resolves(page):
    assert broken_links(ROOT / page) == []


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        if (page := waiting.pop()) not in reached and page.suffix == ".md" and page.exists():
            reached.add(page)
            waiting += [target for _, target, _ in relative_links(page)]

    assert [page for page in PAGES if ROOT / page not in reached] == []


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `key`, and more\n# Twice\n# Twice\n```\n# Comment\n```\n"
        "[a](#a-key-and-more) [b](page.md#twice-1) [c](#comment) ![d](gone.png)\n\n"
        "| Table |\n|---|\n| [e](page.md#twice-2) |\n"
    )

    assert broken_links(page) == ["#comment", "gone.png", "page.md#twice-2"]

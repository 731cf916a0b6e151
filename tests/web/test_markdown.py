import pytest

from integrations.web.display.markdown import MAX_CHARACTERS, rendered


def test_headings_tables_and_links_fit_the_page_and_its_content_policy():
    html = rendered("# Tides\n\n| Port |\n|--:|\n| [Dover](https://dover.example/) |\n\nLow\nHigh")

    assert "<h2>Tides</h2>" in html and "<th>Port</th>" in html and "Low<br>\nHigh" in html
    assert '<td><a href="https://dover.example/" rel="noopener noreferrer">Dover</a></td>' in html


@pytest.mark.parametrize(
    "text",
    [
        "[a](javascript:alert(1))",
        "[a](data:image/png;base64,AA==)",
        "[a](/logout/)",
        "[a](//other.example/)",
        "[unseen]: https://other.example/",
    ],
)
def test_only_a_web_address_in_place_becomes_a_link(text):
    assert rendered(text) == f"<p>{text}</p>\n"


def test_nothing_is_loaded_or_run():
    html = rendered("![a](https://other.example/a.png)\n\n<img src=a>\n\n<script>go()</script>")

    assert "<img" not in html and "&lt;script&gt;go()" in html


def test_what_would_take_long_is_left_as_it_is():
    assert rendered("a" * (MAX_CHARACTERS + 1)) is None
    assert rendered("|a" * 300 + "\n" + "|-" * 300 + "\nb" * 300) is None

import re

from tests.docs.pages import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()


def test_each_file_and_folder_that_it_names_exists():
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", PAGE)
    assert "services/calling/gate.py" in paths
    outside = ("project/", "integrations/", "tests/")
    whole = [path if path.startswith(outside) else f"integrations/{path}" for path in paths]
    assert [path for path in whole if not (ROOT / path).exists()] == []


def test_each_make_target_that_it_names_exists():
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert {"test"} <= set(re.findall(r"`make ([\w-]+)`", PAGE)) <= set(targets)

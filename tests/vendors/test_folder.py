import os
from pathlib import Path

import pytest

from integrations.sdk import MANUAL, IntegrationError, file_roots, is_wanted
from integrations.vendors.folder import FolderSource
from tests.outcomes import counts


@pytest.fixture
def root(tmp_path, settings):
    """An allowed folder with the data folder, "data", in it. Beside it is one that is not."""
    root = tmp_path / "root"
    write(root, {"data/keys.txt": "private"})
    write(tmp_path, {"root-other/private.txt": "private"})
    file_roots.configure([root], settings.MANUAL_DIR, root / "data")
    yield root
    file_roots.configure(settings.FILE_ROOTS, settings.MANUAL_DIR, settings.DATA_DIR)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def refusal(space, path):
    body = {"integration": "folder", "config": {"path": str(path)}}
    response = space.api.post("connections/", json=body)
    assert response.status_code == 400
    return response.text


def test_create_edit_rename_and_delete(space, root):
    write(root, {"a.md": "# Tides\nHigh", "b.TXT": "Rope", "sub/c.csv": "a;b", "d.txt": "Salt"})
    connection = space.connect("folder", path=str(root))
    assert space.verify(connection).json()["ok"]
    assert counts(space.sync(connection)) == ("succeeded", 4, 0, 0, 0)
    titles = {id: record["title"] for id, record in space.records().items()}
    assert titles == {"a.md": "Tides", "b.TXT": "b.TXT", "sub/c.csv": "c.csv", "d.txt": "d.txt"}

    write(root, {"a.md": "# Tides\nLow water"})
    (root / "b.TXT").rename(root / "sub/b.txt")
    (root / "d.txt").unlink()
    assert counts(space.sync(connection)) == ("succeeded", 1, 1, 2, 0)
    texts = {id: record["text"] for id, record in space.records().items()}
    assert texts == {"a.md": "# Tides\nLow water", "sub/b.txt": "Rope", "sub/c.csv": "a | b"}


def test_only_changed_files_are_read_again_whatever_their_names(space, root, monkeypatch):
    names = ["a.txt", "100% #1?.txt", "灯台.txt", "caf\udce9.txt", f"{'long/' * 110}a.txt"]
    write(root, dict.fromkeys(names, "one"))
    connection = space.connect("folder", path=str(root))
    assert counts(space.sync(connection)) == ("succeeded", 5, 0, 0, 0)
    read, real = [], file_roots.read
    monkeypatch.setattr(file_roots, "read", lambda path: read.append(path.name) or real(path))

    before = (root / "a.txt").stat()
    write(root, {"a.txt": "two"})
    os.utime(root / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(space.sync(connection)) == ("succeeded", 0, 1, 0, 0)
    assert read == ["a.txt"]
    space.sync(connection, full=True)
    assert len(read) == 6


def test_the_manual_needs_no_roots(space):
    connection = space.connect("folder", path=MANUAL)
    assert space.sync(connection)["status"] == "succeeded"
    assert space.records()["integrations/folder.md"]["title"] == "Folder"


def test_nothing_else_is_allowed_by_default(space, tmp_path):
    assert "TIDEGATE_FILE_ROOTS" in refusal(space, tmp_path)


def test_paths_are_checked_on_saving(space, root):
    (root / "out").symlink_to(root.with_name("root-other"))
    (root / "in").symlink_to(root / "data")
    for path in (root.parent, f"{root}-other", root / "../root-other", root / "out"):
        assert "TIDEGATE_FILE_ROOTS" in refusal(space, path)
    for path in (root / "data", root / "data/below", root / "in"):
        assert "data folder" in refusal(space, path)
    for path in ("docs", f"{MANUAL}/.."):
        assert "full path" in refusal(space, path)


def test_each_file_is_checked(space, root):
    write(root, {"a.txt": "one", ".git/b.txt": "x", "~$c.docx": "x", "d.png": "x", "bad.pdf": "x"})
    (root / "alias.txt").symlink_to(root / "a.txt")
    (root / "out.txt").symlink_to(root.with_name("root-other") / "private.txt")
    (root / "keys.txt").symlink_to(root / "data/keys.txt")
    (root / "broken.txt").symlink_to(root / "nothing")
    (root / "loop.txt").symlink_to(root / "loop.txt")
    (root / "out").symlink_to(root.with_name("root-other"))
    (root / "again").symlink_to(root)
    os.mkfifo(root / "pipe.txt")
    with (root / "huge.txt").open("wb") as file:
        file.truncate(60_000_000)

    run = space.sync(space.connect("folder", path=str(root)))
    assert set(space.records()) == {"a.txt", "alias.txt"}
    reasons = {item["id"]: item["reason"] for item in run["skipped_items"]}
    expected = {
        "bad.pdf": "damaged",
        "out.txt": "outside",
        "keys.txt": "data folder",
        "broken.txt": "No such file",
        "loop.txt": "symbolic links",
        "pipe.txt": "regular file",
        "huge.txt": "50 MB",
    }
    assert reasons.keys() == expected.keys()
    assert all(words in reasons[name] for name, words in expected.items())


def test_a_link_or_pipe_put_in_place_after_the_check_is_not_read(root, monkeypatch):
    os.mkfifo(root / "pipe.txt")
    with pytest.raises(IntegrationError, match="regular file"):
        file_roots.read(root / "pipe.txt")
    (root / "sub").symlink_to(root.with_name("root-other"))
    monkeypatch.setattr(file_roots, "resolve", Path)
    with pytest.raises(NotADirectoryError):
        file_roots.read(root / "sub/private.txt")


def test_a_folder_that_is_gone_or_now_leads_outside_fails_the_run(space, root):
    write(root, {"docs/a.txt": "one"})
    connection = space.connect("folder", path=str(root / "docs"))
    space.sync(connection)
    (root / "docs").rename(root / "moved")
    assert space.verify(connection).json()["kind"] == "not_found"
    assert space.sync(connection)["status"] == "failed"

    (root / "docs").symlink_to(root.with_name("root-other"))
    assert space.sync(connection)["status"] == "failed"
    assert set(space.records()) == {"a.txt"}
    assert space.edit(connection, config={"path": str(root / "moved")}).status_code == 200
    assert space.sync(connection)["status"] == "succeeded"


def test_a_subfolder_that_cannot_be_listed_deletes_nothing_until_left_out(space, root, monkeypatch):
    write(root, {"a.txt": "one", "b.txt": "two", "closed/c.txt": "three"})
    connection = space.connect("folder", path=str(root))
    space.sync(connection)
    real = os.scandir

    # Permissions would not stop the superuser, who may be running the tests.
    def scandir(path):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    run = space.sync(connection)
    assert counts(run) == ("partial", 0, 0, 0, 0)
    assert "closed could not be listed" in run["detail"]

    space.edit(connection, config={"path": str(root), "patterns": ["!closed"]})
    assert space.sync(connection)["status"] == "succeeded"
    assert set(space.records()) == {"a.txt", "b.txt"}


@pytest.mark.parametrize("pattern", ["!old", "!OLD/", "!old/*", "!**/old/**", "!old/**/*"])
def test_a_folder_that_is_left_out_is_not_entered(pattern):
    assert not is_wanted("a/old", [pattern], folder=True)


@pytest.mark.parametrize("pattern", ["*.md", "new", "!*.md", "!old/*.md", "!old/*/*", "!old?"])
def test_a_folder_that_may_hold_wanted_files_is_entered(pattern):
    assert is_wanted("a/old", [pattern], folder=True)


def test_patterns_choose_the_files(root):
    write(root, {"a.md": "", "b.txt": "", "drafts/c.md": ""})
    source = FolderSource.from_settings({"path": str(root), "patterns": ["*.md", "!drafts"]})
    assert [record.id for record in source.fetch()] == ["a.md"]


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("*.md", ["A.MD", "a/b.md"], ["a.txt"]),
        ("**/*.md", ["a.md", "a/b/c.md"], ["a.txt"]),
        ("guides/", ["guides/a.md", "en/guides/a/b.md"], ["old-guides/a.md"]),
        ("readme.md", ["README.md", "a/README.md"], ["not-readme.md"]),
        ("!drafts/*", ["a.md"], ["drafts/a.md", "a.png"]),
        ("!Entwürfe", ["a.md"], ["Entwu\u0308rfe/a.md", "Entwürfe/a.md"]),
        ("ENTWU\u0308RFE", ["Entwu\u0308rfe/a.md", "Entwürfe/a.md"], ["Entwurfe/a.md"]),
    ],
)
def test_what_a_pattern_matches(pattern, matching, others):
    assert [path for path in matching + others if is_wanted(path, [pattern])] == matching

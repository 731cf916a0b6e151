"""Tidegate installed as a package, and run far from its source. No package index is asked."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.servers.processes import require, wait_until
from tests.servers.tidegate import running_tidegate
from tests.system.steps import ROOT, do_main_job, every_page, ok, signed_in


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed_for(requirements, extras=()):
    """The installed distributions that requirements lead to, directly or not."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in ["", *extras]):
            yield (found := distribution(requirement.name))
            yield from installed_for(found.requires or [], requirement.extras)


def install(source, folder):
    """Into a new environment that borrows from this one only what pyproject.toml declares."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())
    requirements = declared["project"]["dependencies"] + declared["build-system"]["requires"]
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for borrowed in {each.name: each for each in installed_for(requirements)}.values():
        for top in {file.parts[0] for file in borrowed.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(borrowed.locate_file(top))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    run(*pip, "install", "--no-index", "--no-build-isolation", source, cwd=folder)
    return folder / "bin" / "tidegate"


@pytest.fixture
def repository(tmp_path):
    """The working tree's files, committed or not, as a repository of their own."""
    git, folder = require("git"), tmp_path / "repository"
    listed = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(git, "init", cwd=folder)
    run(git, "add", ".", cwd=folder)
    author = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
    run(git, *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Copy", cwd=folder)
    return folder


def wheel_from_sdist(repository):
    # Given neither --sdist nor --wheel, this builds the sdist and then the wheel from it.
    run(sys.executable, "-m", "build", "--no-isolation", cwd=repository)
    [wheel] = repository.glob("dist/*.whl")
    return wheel


def git_url(repository):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel_from_sdist, git_url])
def test_an_installed_package_does_the_main_job(source, repository, private_wiki, tmp_path):
    executable = install(source(repository), tmp_path / "environment")
    shutil.rmtree(repository)
    # Another project's folder, whose packages have the same names as ours.
    elsewhere = tmp_path / "elsewhere"
    for package in ("project", "integrations"):
        (elsewhere / package).mkdir(parents=True)
        (elsewhere / package / "__init__.py").write_text("raise SystemExit('The wrong package')")

    with running_tidegate(tmp_path / "tidegate", cwd=elsewhere, executable=executable) as tidegate:
        do_main_job(tidegate, private_wiki)
        with signed_in(tidegate) as client:
            csrf = {"csrfmiddlewaretoken": client.cookies["tidegate_csrf"]}
            assert client.post("/try-manual/", data=csrf).is_success
            pages = every_page(client)
        with tidegate.client() as api:

            def read(path, **query):
                return ok(api.get(f"data-sets/manual/{path}/", params=query))["results"]

            wait_until(lambda: read("runs")[0]["finished_at"], 180, "the manual to sync")
            assert read("runs")[0]["status"] == "succeeded"
            found = read("records", q="paging_parameter")
            assert "integrations/json-api.md" in [record["external_id"] for record in found]
    assert "Harbour" in pages["/"].text
    assert {".css", ".js"} <= {Path(path).suffix for path in pages if path.startswith("/static/")}

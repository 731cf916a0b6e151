"""Writes the fixture of the newest format. Only `pytest tests/formats/freeze.py` runs it."""

import gzip
import json
from pathlib import Path

from integrations.services.storage import archive, backups, formats
from tests.formats import plugins, sample

HERE = Path(__file__).parent


def test_freeze(space, register, settings, tmp_path):
    number = len(list(HERE.glob("*.jsonl"))) + 1
    header = (HERE / f"{number - 1}.jsonl").read_bytes().partition(b"\n")[0]
    frozen = set(archive.Header.model_validate_json(header).migrations)
    assert frozen != formats.newest(), "The newest format has its fixture already."
    settings.ENCRYPTION_KEYS = [f"throwaway-key-of-the-fixture-of-format-{number}"]
    register(*plugins.ALL)
    known = sample.fill(space) | {"encryption_key": settings.ENCRYPTION_KEYS[0]}
    backups.back_up(tmp_path / "backup")
    (HERE / f"{number}.jsonl").write_bytes(gzip.decompress((tmp_path / "backup").read_bytes()))
    (HERE / f"{number}.json").write_text(json.dumps(known, indent=2) + "\n")

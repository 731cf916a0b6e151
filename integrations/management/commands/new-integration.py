import re
import shlex
import sys
from argparse import ArgumentParser
from pathlib import Path
from string import Template
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.utils.text import slugify

from ...registry import registry


class Command(BaseCommand):
    help = "Writes an installable package with an integration and its tests, in a new folder."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "name", metavar="NAME", help='The system\'s name, such as "Acme Pager".'
        )

    def handle(self, *_: Any, name: str, **options: Any) -> None:
        words = re.findall("[a-z0-9]+", slugify(re.sub("(?<=[a-z])(?=[A-Z])|[._/]", " ", name)))
        if not words or words[0][0].isdigit():
            raise CommandError("Give a name that starts with a Latin letter.")
        type_name = "_".join(words)
        folder, package = Path("tidegate-" + "-".join(words)), f"tidegate_{type_name}"
        if type_name in registry().integrations:
            raise CommandError(f"The TYPE {type_name!r} is taken. Choose another name.")
        if folder.exists():
            raise CommandError(f"{folder} exists already.")
        title = " ".join(re.sub(r"[^\w.&+-]|_", " ", name).split())
        values = {
            "distribution": folder.name,
            "package": package,
            "type": type_name,
            "initial": type_name[0].upper(),
            "cls": "".join(word.capitalize() for word in words) + "Integration",
            "title": title.replace("-", " ").title() if title.islower() else title,
        }
        for source, target in {
            "pyproject.toml": "pyproject.toml",
            "integration.py": f"{package}/__init__.py",
            "icon.svg": f"{package}/icon.svg",
            "test.py": f"tests/test_{type_name}.py",
        }.items():
            template = settings.ASSETS_DIR / "templates" / "new_integration" / f"{source}.txt"
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / target).write_text(Template(template.read_text()).substitute(values), "utf-8")
        python = shlex.quote(sys.executable)
        self.stdout.write(
            f"Wrote {folder}. Install and test it, then restart Tidegate:\n\n"
            f"  {python} -m pip install --editable ./{folder} pytest\n"
            f"  {python} -m pytest {folder}\n\n"
            f"Then fit {folder / package / '__init__.py'} to the API. The tutorial is\n"
            f"{settings.ASSETS_DIR / 'docs' / 'tutorial.md'}"
        )

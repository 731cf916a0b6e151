"""Where `serve` listens. The settings depend on it, so it is read before they are."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from integrations.keyfiles import read_lines, write_lines

from . import environment as env

EVERY_INTERFACE = ("0.0.0.0", "::")

_FILE_NAME = "address.txt"
_INSTEAD_OF_FILES = ("DATABASE_URL", "BROKER_URL", "SECRET_KEY", "ENCRYPTION_KEYS")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="Default: 127.0.0.1.")
    parser.add_argument("--port", type=_port, default=8000, help="Default: 8000.")


def url_from(arguments: list[str]) -> str:
    parser = ArgumentParser("tidegate serve", add_help=False)
    add_arguments(parser)
    options, _ = parser.parse_known_args(arguments)
    host = "localhost" if options.host in EVERY_INTERFACE else options.host
    return f"http://[{host}]:{options.port}" if ":" in host else f"http://{host}:{options.port}"


def remember(folder: Path, url: str) -> None:
    """For the links that commands and scripts make. A host that needs no files is given none."""
    if not all(env.read(name, str) for name in _INSTEAD_OF_FILES):
        write_lines(folder / _FILE_NAME, [url])


def last_served(folder: Path) -> str:
    return next(iter(read_lines(folder / _FILE_NAME)), "http://127.0.0.1:8000")


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise ArgumentTypeError("give a number from 1 to 65535")
    return int(text)

"""Where `serve` listens. The settings depend on it, so it is read before they are."""

from argparse import ArgumentParser, ArgumentTypeError

EVERY_INTERFACE = ("0.0.0.0", "::")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="Default: 127.0.0.1.")
    parser.add_argument("--port", type=_port, default=8000, help="Default: 8000.")


def url_from(arguments: list[str]) -> str:
    parser = ArgumentParser("tidegate serve", add_help=False)
    add_arguments(parser)
    options, _ = parser.parse_known_args(arguments)
    host = "localhost" if options.host in EVERY_INTERFACE else options.host
    return f"http://[{host}]:{options.port}" if ":" in host else f"http://{host}:{options.port}"


def _port(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 65536:
        raise ArgumentTypeError("give a number from 1 to 65535")
    return int(text)

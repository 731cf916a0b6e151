"""Shell examples. Each command is run, or is listed here with the reason why not."""

import json
import re
import shlex

from django.core.management import get_commands, load_command_class

NOT_RUN = {
    r"docker ": "There is no container runtime. system/test_compose.py runs the file's commands.",
    r"pip install ": "It asks a package index. system/test_packages.py installs without one.",
    r"make (run|test)\b": "It installs packages, and one of them is this suite.",
    r"claude mcp add ": "It is another maker's program. The same address and header are tried.",
    r"pytest tidegate-": "It follows a pip install. system/test_new_integration.py runs it.",
    r"export TIDEGATE_\w+_URL=": "It names the reader's servers, as system/test_services.py does.",
}
# These run until they are stopped, or are a synopsis. Their options are checked instead.
ONLY_PARSED = r"(TIDEGATE_\w+=\S+ )*tidegate (serve\b|worker\b|beat\b|.*\[)"
RUN = r"(tidegate|curl|api) |api\(\) |[A-Z]+="

_PRELUDE = """
set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body --write-out '\\n' "$@"; }
"""


def commands(text):
    found, unfinished = [], ""
    for line in text.replace("\\\n", " ").splitlines(keepends=True):
        unfinished += line
        try:
            words = shlex.split(unfinished, comments=True)
        except ValueError:
            continue  # A quotation goes on in the next line.
        found += [unfinished.strip()] if words else []
        unfinished = ""
    assert not unfinished, f"A quotation never ends: {unfinished}"
    return found


def to_run(text):
    chosen = []
    for command in commands(text):
        if re.match(ONLY_PARSED, command):
            _parse(command)
        elif not any(re.match(pattern, command) for pattern in NOT_RUN):
            assert re.match(RUN, command), f"Run this, or list it with a reason: {command}"
            chosen.append(command)
    return chosen


def run(reader, text, before="", input=""):
    """Gives what it printed. A call that failed has HTTP 200, so replies are read too."""
    if not (chosen := to_run(text)):
        return ""
    script = "\n".join([_PRELUDE, before, reader.fill_in("\n".join(chosen))])
    printed = reader.run("bash", "-c", script, input=input)
    assert not [reply for reply in replies(printed) if reply.get("error")]
    return printed


def replies(printed):
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def _parse(command):
    words = shlex.split(re.sub(r"[][]", "", command).replace(" N ", " 1 "), comments=True)
    name, *arguments = words[words.index("tidegate") + 1 :]
    parser = load_command_class(get_commands()[name], name).create_parser("tidegate", name)
    parser.allow_abbrev = False
    parser.parse_args(arguments)

"""The test programs that come from npm. They listen on loopback only."""

import fcntl
import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tests.servers.processes import missing

OLDEST_NODE = 26
VERSIONS = {
    "@modelcontextprotocol/conformance": "0.2.0-alpha.12",
    "@modelcontextprotocol/server-everything": "2026.8.31",
    "axe-core": "4.14.2",
    "oidc-provider": "9.17.0",
}
BUILD = Path(__file__).resolve().parents[2] / "build"

# These programs take no option for the interface, and would listen on all of them.
PRELOAD = """
const { Server } = require("node:net");
const dns = require("node:dns");

const LOOPBACK = "127.0.0.1";
const { listen } = Server.prototype;
dns.setDefaultResultOrder("ipv4first");

Server.prototype.listen = function (first, ...rest) {
  const callbacks = [first, ...rest].filter((each) => typeof each === "function");
  const port = Number(first?.port ?? first) || 0;
  // With a host named, Node binds only after a look-up, but callers read address() at once.
  // So the look-up is answered on the spot.
  const { lookup } = dns;
  dns.lookup = (host, options, done) => done(null, [{ address: LOOPBACK, family: 4 }]);
  try {
    return listen.call(this, { host: LOOPBACK, port }, ...callbacks);
  } finally {
    dns.lookup = lookup;
  }
};
"""


def node():
    """A Node that is new enough: the one on PATH, or else the one that .ci/run installs."""
    return _find_node() or missing(f"Node {OLDEST_NODE} or later")


def node_command(package, *arguments):
    """The command that runs a package of VERSIONS. The first use installs it under build/."""
    folder = _installed(package)
    home = folder / "node_modules" / package
    programs = json.loads((home / "package.json").read_text())["bin"]
    [program] = programs.values() if isinstance(programs, dict) else [programs]
    parts = [node(), "--require", folder / "loopback.cjs", home / program, *arguments]
    return [str(part) for part in parts]


def script_command(package, source):
    """The command that runs an ES module which imports a package of VERSIONS."""
    script = _installed(package) / "script.mjs"
    script.write_text(source)
    return [node(), script]


def package_file(package, name):
    """A file of a package of VERSIONS."""
    return _installed(package) / "node_modules" / package / name


@cache
def _find_node():
    for folder in [*os.get_exec_path(), BUILD / "node" / "bin"]:
        if found := shutil.which("node", path=folder):
            version = subprocess.check_output([found, "--version"], text=True)
            if int(version.lstrip("v").partition(".")[0]) >= OLDEST_NODE:
                return Path(found)
    return None


@cache
def _installed(package):
    pinned = f"{package}@{VERSIONS[package]}"
    path = os.pathsep.join([str(node().parent), os.environ["PATH"]])
    folder = BUILD / "npm" / pinned.rpartition("/")[2]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Another test run may be installing it too.
        if not (folder / "installed").exists():
            npm = shutil.which("npm", path=path) or missing("npm")
            options = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
            done = subprocess.run(
                [npm, "install", "--prefix", folder, *options, pinned],
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
                timeout=600,
            )
            assert done.returncode == 0, done.stdout + done.stderr
            (folder / "installed").touch()
        preload = folder / "loopback.cjs"
        if not preload.exists() or preload.read_text() != PRELOAD:
            preload.write_text(PRELOAD)
    return folder

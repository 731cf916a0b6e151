"""Someone who follows the manual, with a real Tidegate, a real wiki and scripted other systems."""

import re
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.docs.pages import examples
from tests.servers.scripted import scripted_server
from tests.servers.tidegate import Tidegate
from tests.system.steps import ok

HANDBOOK = "data-sets/handbook"


class Reader:
    def __init__(self, tidegate, wiki, others):
        self.tidegate, self.wiki, self.others = tidegate, wiki, others
        self.folder = tidegate.cwd
        self.api = tidegate.client()
        self.env = tidegate.env | {
            "PATH": f"{tidegate.executable.parent}:{tidegate.env['PATH']}",
            "TIDEGATE_PUBLIC_URL": tidegate.url,
            "no_proxy": "*",
        }
        # What the pages write, and what this reader types in its place.
        self.own = {
            "http://127.0.0.1:8000": tidegate.url,
            "https://wiki.example": wiki.url,
            "https://api.example.com": others.url,
            "https://git.example.com": others.url,
            "BOT_NAME": wiki.username,
            "BOT_PASSWORD": wiki.bot_password,
            "YOUR_OWN_KEY": tidegate.admin_key(),
            "--user dana": f"--user {tidegate.username}",
            "changepassword NAME": f"changepassword {tidegate.username}",
            "/SLUG/": "/handbook/",
        }

    def fill_in(self, text):
        for placeholder, value in self.own.items():
            text = text.replace(placeholder, str(value))
        hosts = {urlsplit(url).netloc for url in re.findall(r"\w+://[^\s\"']+", text)}
        started = {urlsplit(each.url).netloc for each in (self.tidegate, self.wiki, self.others)}
        assert hosts <= started, f"No server of these tests stands in for {hosts - started}"
        return text

    def run(self, *command, input=""):
        """In a session of its own, so that nothing can ask the terminal for a password."""
        done = subprocess.run(
            command,
            input=input,
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            start_new_session=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def get(self, path, **query):
        return ok(self.api.get(f"{HANDBOOK}/{path}", params=query))

    def post(self, path, **body):
        return ok(self.api.post(f"{HANDBOOK}/{path}", json=body))

    def pending_calls(self):
        return self.get("calls/", status="pending")["results"]

    def connect(self, integration, name, **config):
        return self.post("connections/", integration=integration, name=name, config=config)

    def use_key(self, key):
        self.own |= {"Bearer KEY": f"Bearer {key}", "${input:tidegate-key}": key}


@contextmanager
def new_reader(folder, wiki):
    """Their Tidegate has the tutorial's integration, and what the examples' references name."""
    env = {
        "PYTHONPATH": str(folder),
        "TIDEGATE_INTEGRATION_PLUGINS": "tutorial",
        "TIDEGATE_SECRETS_DIR": str(folder / "secrets"),
        "TIDEGATE_REF_TENANT": "harbour-office",
    }
    tutorial = [each.text for each in examples("docs/tutorial.md") if each.language == "python"]
    (folder / "tutorial.py").write_text("\n".join(tutorial))
    (folder / "secrets").mkdir()
    (folder / "secrets" / "articles").write_text("token-from-a-file")
    with Tidegate(folder, env).serving("--web-only") as tidegate, scripted_server() as others:
        reader = Reader(tidegate, wiki, others)
        with reader.api:
            yield reader

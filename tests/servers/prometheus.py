"""Real Prometheus and Alertmanager servers on loopback. Each can be stopped and started again."""

import json
from contextlib import contextmanager

import httpx
import pytest

from tests.servers.processes import answers, free_port, require, running


class _Server:
    def __init__(self, folder, program):
        self.program, self.folder = program, folder / program
        self.folder.mkdir()
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"

    @contextmanager
    def _running(self, config, *options):
        # Always a file of our own: Debian's default scrapes other ports. JSON is valid YAML.
        command = [require(self.program), f"--config.file={self._write('config.yml', config)}"]
        command += [f"--web.listen-address={self.address}", *options]
        with running(command, self.folder / "log", lambda: answers(f"{self.url}/-/ready")):
            yield self

    def _write(self, name, data):
        (self.folder / name).write_text(json.dumps(data))
        return str(self.folder / name)

    def ask(self, path, method="GET", **options):
        reply = httpx.request(method, f"{self.url}/api/{path}", trust_env=False, **options)
        return reply.raise_for_status().json() if reply.content else reply.raise_for_status()


class PrometheusServer(_Server):
    def __init__(self, folder):
        super().__init__(folder, "prometheus")

    def running(self, **jobs):
        """It scrapes itself, and the address of each job."""
        scraped = [
            {"job_name": job, "static_configs": [{"targets": [address]}]}
            for job, address in {"self": self.address, **jobs}.items()
        ]
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": scraped}
        return self._running(config, f"--storage.tsdb.path={self.folder / 'data'}")

    def health(self):
        targets = self.ask("v1/targets")["data"]["activeTargets"]
        return {target["labels"]["job"]: target["health"] for target in targets}


class AlertmanagerServer(_Server):
    def __init__(self, folder):
        super().__init__(folder, "prometheus-alertmanager")

    def running(self):
        config = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
        # Without the empty address, gossip would listen on every interface.
        return self._running(config, f"--storage.path={self.folder}", "--cluster.listen-address=")

    def fire(self, labels, **alert):
        self.ask("v2/alerts", "POST", json=[{"labels": labels, **alert}])


@pytest.fixture
def alertmanager(tmp_path):
    with AlertmanagerServer(tmp_path).running() as server:
        yield server

"""Two web processes and two workers, each with its own data folder, on PostgreSQL and Redis."""

import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from tests.servers.postgres import postgres_cluster
from tests.servers.processes import wait_until
from tests.servers.redis import Redis
from tests.servers.tidegate import Tidegate

PATIENCE_SECONDS = 300


class Host(Tidegate):
    """One process, which is started again whenever it ends, as a service manager would."""

    def __init__(self, folder, env, *arguments):
        super().__init__(folder, env)
        self.name, self._arguments = folder.name, list(arguments)
        if arguments[0] == "serve":
            self._arguments += ["--port", str(self.port)]

    @property
    def is_up(self):
        return bool(self.process) and self.process.poll() is None and "is running" in self.output

    @contextmanager
    def supervised(self):
        done = threading.Event()

        def supervise():
            while not done.wait(0.05):
                if self.process is None or self.process.poll() is not None:
                    self._start()

        (thread := threading.Thread(target=supervise, daemon=True)).start()
        try:
            yield self
        finally:
            done.set()
            thread.join()
            if self.process:
                self.process.kill()
                self.process.wait()

    def _start(self):
        with self.log.open("a") as log:
            self._log_start = len(self.log.read_text())
            self.process = subprocess.Popen(
                [self.executable, *self._arguments],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=self.env,
                cwd=self.cwd,
                start_new_session=True,
            )


class Cluster:
    def __init__(self, folder, postgres):
        self.postgres, self.redis = postgres, Redis(folder / "redis")
        env = {
            "TIDEGATE_DATABASE_URL": postgres.url,
            "TIDEGATE_BROKER_URL": self.redis.url,
            "TIDEGATE_ENCRYPTION_KEYS": "a throwaway key for the fault run alone",
            "TIDEGATE_SECRET_KEY": "another throwaway key for the fault run alone",
            "TIDEGATE_INTEGRATION_PLUGINS": "benchmarks.faults.plugin.Account",
            "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
        }
        self.webs = [Host(folder / f"web-{n}", env, "serve", "--web-only") for n in (1, 2)]
        workers = [Host(folder / f"worker-{n}", env, "worker", "--beat") for n in (1, 2)]
        self.hosts = self.webs + workers
        for host in self.hosts:
            host.env["TIDEGATE_PUBLIC_URL"] = self.webs[0].url
        self.killed_at = {}
        self.database, self.broker = ExitStack(), ExitStack()

    def kill(self, pid):
        """Only ever one of the hosts, whatever a request claims."""
        for process in [host.process for host in self.hosts]:
            if process.pid == pid and process.poll() is None:
                process.kill()
                process.wait()
                self.killed_at[pid] = time.monotonic()
                return True
        return False

    def start_postgres(self):
        self.database.enter_context(self.postgres.running())

    def stop_postgres(self, *, crash):
        if crash:  # No checkpoint is made, so the next start recovers from the log.
            self.postgres.process.send_signal(signal.SIGQUIT)
        self.database.close()

    def start_redis(self):
        self.broker.enter_context(self.redis.running(["--save", ""]))

    def stop_redis(self):
        """Every message is lost."""
        self.redis.process.kill()
        self.broker.close()

    def wait_for(self, hosts):
        wait_until(lambda: sum(h.is_up for h in self.hosts) >= hosts, PATIENCE_SECONDS, "the hosts")

    def query(self, statement):
        with psycopg.connect(self.postgres.url) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []


@contextmanager
def running_cluster(folder):
    with postgres_cluster() as postgres, ExitStack() as stack:
        cluster = Cluster(folder, postgres)
        stack.push(cluster.database)
        stack.push(cluster.broker)
        cluster.start_postgres()
        cluster.start_redis()
        for host in cluster.hosts:
            stack.enter_context(host.supervised())
        cluster.wait_for(len(cluster.hosts))
        yield cluster

"""The commands of docker-compose.yml, run as plain processes. No container is involved."""

import os
import re
import subprocess
from contextlib import ExitStack

import pytest
import yaml

from tests.servers.postgres import postgres_cluster, program
from tests.servers.processes import running, wait_until
from tests.servers.redis import Redis
from tests.system.steps import ROOT, do_main_job

COMPOSE = (ROOT / "docker-compose.yml").read_text()


def services(replacements):
    """With each variable at its default, and the containers' paths and addresses replaced."""
    text, count = COMPOSE, 1
    while count:
        text, count = re.subn(r"\$\{\w+:-([^${}]*)\}", r"\1", text)
    replacements = replacements | {"$$": "$"}
    pattern = "|".join(map(re.escape, replacements))
    return yaml.safe_load(re.sub(pattern, lambda old: str(replacements[old[0]]), text))["services"]


@pytest.fixture
def environment(installation):
    """As in the image, `tidegate` and `python` are on the PATH."""
    folders = [installation.executable.parent, program("initdb").parent, os.environ["PATH"]]
    return installation.env | {"PATH": os.pathsep.join(map(str, folders))}


def generate_password(folder, environment):
    folder.mkdir(exist_ok=True)
    subprocess.run(
        services({"/secrets": folder})["password"]["command"], env=environment, check=True
    )
    return (folder / "password").read_text().strip()


def test_only_the_web_port_is_published_and_only_on_loopback():
    published = {name: each["ports"] for name, each in services({}).items() if "ports" in each}
    assert published == {"web": ["127.0.0.1:8000:8000"]}


def test_the_containers_share_the_volume_that_holds_the_keys():
    for name in ("web", "worker", "beat"):
        service = services({})[name]
        assert f"data:{service['environment']['TIDEGATE_DATA_DIR']}" in service["volumes"]


def test_each_installation_gets_its_own_password_once(environment, tmp_path):
    first = generate_password(tmp_path / "one", environment)
    assert generate_password(tmp_path / "one", environment) == first
    assert generate_password(tmp_path / "two", environment) != first
    assert (tmp_path / "one" / "password").stat().st_mode & 0o777 == 0o600


def test_the_services_become_healthy_and_do_the_main_job(
    installation, environment, private_wiki, tmp_path
):
    password = generate_password(tmp_path / "secrets", environment)
    with postgres_cluster(password) as postgres, ExitStack() as stack:
        redis = Redis(tmp_path / "redis")
        local = services(
            {
                "/data": installation.data_dir,
                "/secrets": tmp_path / "secrets",
                "0.0.0.0": "127.0.0.1",
                "web:8000": f"127.0.0.1:{installation.port}",
                "postgres:5432": f"127.0.0.1:{postgres.port}",
                "redis:6379": f"127.0.0.1:{redis.port}",
                "8000": installation.port,
                "5432": postgres.port,
                "6379": redis.port,
            }
        )

        def is_healthy(name):
            check = local[name]["healthcheck"]["test"][1:]
            return subprocess.run(check, env=environment, capture_output=True).returncode == 0

        def start(name, greeting):
            log = tmp_path / f"{name}.log"
            env = environment | {k: v or "" for k, v in local[name]["environment"].items()}
            command = local[name]["command"]
            stack.enter_context(running(command, log, lambda: greeting in log.read_text(), env=env))
            return env

        stack.enter_context(postgres.running())
        stack.enter_context(redis.running(local["redis"]["command"][1:]))
        installation.env = start("web", f"{installation.url}/setup/")
        assert all(map(is_healthy, ["postgres", "redis", "web"]))
        assert not is_healthy("worker")

        start("beat", "The scheduler is running")
        start("worker", "The worker is running")
        wait_until(lambda: is_healthy("worker") and is_healthy("beat"), 60)
        do_main_job(installation, private_wiki)

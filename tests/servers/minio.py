"""A real MinIO, with a new bucket for each test."""

import itertools
import os
import shutil
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.servers.processes import answers, free_port, require, running

INSTALLED_BY_CI = Path(__file__).resolve().parents[2] / "build" / "minio" / "bin"
KEY_ID, SECRET = "throwaway-key-id", "throwaway/secret+key"

_numbers = itertools.count(1)


class Bucket:
    def __init__(self, client):
        self.client = client
        self.name = f"bucket-{next(_numbers)}"
        self.send("PUT")

    def send(self, method, path="", body=b""):
        url = f"{self.client.base_url.join(self.name)}{path}"
        request = AWSRequest(method, url, data=body)
        S3SigV4Auth(Credentials(KEY_ID, SECRET), "s3", "us-east-1").add_auth(request)
        reply = self.client.request(method, url, content=body, headers=dict(request.headers))
        assert reply.is_success, reply.text

    def put(self, key, body):
        self.send("PUT", f"/{quote(key)}", body)

    def delete(self, key):
        self.send("DELETE", f"/{quote(key)}")

    def settings(self, **others):
        keys = {"access_key_id": KEY_ID, "secret_access_key": SECRET}
        return {"endpoint_url": str(self.client.base_url), "bucket": self.name, **keys} | others


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program = shutil.which("minio", path=INSTALLED_BY_CI) or require("minio")
    folder, address = tmp_path_factory.mktemp("minio"), f"127.0.0.1:{free_port()}"
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        **dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
    }
    with (
        running(
            [program, "server", "--address", address, folder / "data"],
            folder / "server.log",
            lambda: answers(f"http://{address}/minio/health/cluster"),
            env=environment,
        ),
        httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
    ):
        yield client


@pytest.fixture
def bucket(minio):
    return Bucket(minio)

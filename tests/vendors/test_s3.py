"""Against a real MinIO. The bad replies at the end are scripted, not captured."""

import json

import pytest

from integrations.vendors import s3
from tests.outcomes import counts
from tests.servers.scripted import Reply


def test_create_edit_rename_and_delete(space, bucket):
    for key in ("a.md", "b.txt", "c.txt", "sub/d.txt", "photo.png"):
        bucket.put(key, key.encode())
    bucket.put("folder.md/", b"")
    connection = space.connect("s3", **bucket.settings())
    assert space.verify(connection).json()["detail"] == f"{bucket.name} can be listed."
    assert counts(space.sync(connection)) == ("succeeded", 4, 0, 0, 0)

    bucket.put("a.md", "Café".encode("utf-16"))
    bucket.put("renamed.txt", b"b.txt")
    bucket.delete("b.txt")
    bucket.delete("c.txt")
    assert counts(space.sync(connection)) == ("succeeded", 1, 1, 2, 0)
    texts = {id: record["text"] for id, record in space.records().items()}
    assert texts == {"a.md": "Café", "renamed.txt": "b.txt", "sub/d.txt": "sub/d.txt"}


def test_pages_a_prefix_and_odd_keys(space, bucket, monkeypatch):
    monkeypatch.setattr(s3, "PAGE_SIZE", 2)
    names = ["a b+c", "100% #1?", "%41&=;", "Åland/灯台", "<'\">", "~*(x)", "bell\x07", "a\\b"]
    keys = [f"my docs+/{name}.TXT" for name in names]
    for key in [*keys, "other.txt", f"my docs+/{'long/' * 110}a.txt"]:
        bucket.put(key, key.encode().hex().encode())
    connection = space.connect("s3", **bucket.settings(prefix="my docs+/"))
    assert counts(space.sync(connection)) == ("succeeded", 9, 0, 0, 0)
    records = space.records()
    assert [bytes.fromhex(records[key]["text"]).decode() for key in keys] == keys


def test_unchanged_objects_are_not_downloaded(space, bucket, monkeypatch):
    for key in ("a.txt", "b.txt"):
        bucket.put(key, b"one")
    connection = space.connect("s3", **bucket.settings())
    space.sync(connection)
    asked, real = [], s3.S3Source._object
    monkeypatch.setattr(
        s3.S3Source, "_object", lambda self, url: asked.append(url[-5:]) or real(self, url)
    )
    bucket.put("b.txt", b"two")
    assert counts(space.sync(connection)) == ("succeeded", 0, 1, 0, 0)
    assert asked == ["b.txt"]


def test_a_public_bucket_with_one_closed_object(space, bucket):
    for key in ("open.txt", "closed.txt"):
        bucket.put(key, b"one")
    connection = space.connect("s3", **bucket.settings(access_key_id="", secret_access_key=None))
    assert space.verify(connection).json()["kind"] == "auth"
    statements = [
        {"Effect": "Allow", "Principal": "*", "Action": action, "Resource": f"arn:aws:s3:::{what}"}
        for action, what in [("s3:ListBucket", bucket.name), ("s3:GetObject", f"{bucket.name}/o*")]
    ]
    policy = {"Version": "2012-10-17", "Statement": statements}
    bucket.send("PUT", "?policy=", json.dumps(policy).encode())
    assert counts(space.sync(connection)) == ("partial", 1, 0, 0, 1)


@pytest.mark.parametrize(
    ("wrong", "kind"),
    [({"secret_access_key": "not-the-secret"}, "auth"), ({"bucket": "nothing"}, "not_found")],
)
def test_wrong_settings(space, bucket, wrong, kind):
    connection = space.connect("s3", **bucket.settings(**wrong))
    assert space.verify(connection).json()["kind"] == kind
    assert space.sync(connection)["status"] == "failed"


def listing(*keys, more=False, token="", size=3):
    items = "".join(f"<Contents><Key>{key}</Key><Size>{size}</Size></Contents>" for key in keys)
    return Reply(
        f"<ListBucketResult><IsTruncated>{str(more).lower()}</IsTruncated>{items}"
        f"<NextContinuationToken>{token}</NextContinuationToken></ListBucketResult>".encode()
    )


@pytest.fixture
def scripted(space, upstream):
    """A connection that has stored three objects."""
    upstream.routes = {f"/b/{name}.txt": Reply(b"one") for name in "xyz"}
    upstream.routes["/b"] = listing("x.txt", "y.txt", "z.txt")
    connection = space.connect("s3", endpoint_url=upstream.url, bucket="b")
    assert space.sync(connection)["added"] == 3
    upstream.seen.clear()
    return connection


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Reply(b"<html><body>Sign in</body></html>"), "failed"),
        (Reply(b""), "failed"),
        (Reply(b"<ListAllMyBucketsResult/>"), "failed"),
        (Reply(status=301, headers={"x-amz-bucket-region": "eu-west-1"}), "failed"),
        (listing("x.txt", "y.txt", more=True, token="again"), "partial"),
        (listing("x.txt", "y.txt", more=True), "partial"),
        (listing(more=True, token="again"), "partial"),
    ],
)
def test_a_bad_listing_deletes_nothing(space, upstream, scripted, reply, status):
    upstream.routes["/b"] = reply
    assert counts(space.sync(scripted)) == (status, 0, 0, 0, 0)


def test_failing_objects_are_skipped_and_kept(space, upstream, scripted):
    upstream.routes["/b/x.txt"] = Reply(status=500)
    upstream.routes["/b/y.txt"] = lambda seen: Reply(b"x" * 1_000_000 for _ in range(60))
    upstream.routes["/b/z.txt"] = Reply(b"two")
    assert counts(space.sync(scripted)) == ("partial", 0, 1, 0, 2)
    assert space.records()["x.txt"]["text"] == "one"


@pytest.mark.parametrize("reply", [listing("x.txt", size=10**9), listing("../other/x.txt")])
def test_objects_that_are_never_asked_for(space, upstream, scripted, reply):
    upstream.routes["/b"] = reply
    assert space.sync(scripted)["skipped"] == 1
    assert [seen.path for seen in upstream.seen] == ["/b"]


@pytest.mark.parametrize("reply", [Reply(b"", 429, {"Retry-After": "3600"}), Reply(status=401)])
def test_a_failure_that_every_object_would_meet_ends_the_run(space, upstream, scripted, reply):
    upstream.routes["/b/x.txt"] = reply
    assert space.sync(scripted)["skipped"] == 0
    assert [seen.path for seen in upstream.seen] == ["/b", "/b/x.txt"]

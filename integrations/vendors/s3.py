"""Objects in a bucket of Amazon S3, or of any storage with its API."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

from pydantic import Field, HttpUrl, SecretStr
lazy from botocore.auth import S3SigV4Auth
lazy from botocore.awsrequest import AWSRequest
lazy from botocore.credentials import Credentials

from integrations.sdk import (
    DocumentSource,
    FilePatterns,
    Incomplete,
    IntegrationError,
    ListedFile,
    RequiredFieldsModel,
    SyncItem,
    both_or_neither,
    file_records,
    is_wanted,
)

PAGE_SIZE = 1000


class S3Settings(RequiredFieldsModel):
    endpoint_url: HttpUrl = Field(
        title="Endpoint",
        description="Without the bucket's name, such as https://s3.eu-west-1.amazonaws.com.",
    )
    bucket: str = Field(pattern=r"^[A-Za-z0-9][\w.:-]*$", max_length=255)
    region: str = Field(default="us-east-1", pattern=r"^[A-Za-z0-9_-]+$")
    access_key_id: str | None = Field(
        default=None,
        title="Access key ID",
        pattern=r"^[!-~]+$",
        description="Leave both keys blank for a public bucket.",
    )
    secret_access_key: SecretStr | None = None
    prefix: str = Field(default="", description="Sync only keys that start with this: handbook/")
    patterns: FilePatterns = []

    _keys = both_or_neither("access_key_id", "secret_access_key")


class S3Source(DocumentSource):
    """Sync the documents in a bucket of Amazon S3, MinIO or other storage with the same API."""

    TYPE = "s3"
    NAME = "S3-compatible storage"
    CONFIGURATION_ARGS: Any = S3Settings
    SETUP_STEPS = (
        "Create an access key that is allowed `s3:ListBucket` on the bucket and `s3:GetObject` on "
        "its objects. A public bucket needs none.",
        "Enter the endpoint of the bucket's own region, such as "
        "`https://s3.eu-west-1.amazonaws.com`, then the bucket, the region and the key.",
        "Press Preview, and then Save. Test connection lists the bucket, but reads no object.",
    )

    def __init__(self) -> None:
        self.settings: S3Settings = self.CONFIGURATION_ARGS
        self._bucket_url = f"{str(self.settings.endpoint_url).rstrip('/')}/{self.settings.bucket}"

    def instance_name(self) -> str:
        return f"{self.settings.bucket}/{self.settings.prefix}".rstrip("/")

    def verify(self) -> str:
        is_empty = self._page(1).find("{*}Contents") is None
        return f"{self.instance_name()} can be listed{', but is empty' if is_empty else ''}."

    def fetch(self) -> Iterator[SyncItem]:
        return file_records(self, self._list())

    def _list(self) -> Iterator[ListedFile | Incomplete]:
        token, first_keys = "", set()
        while True:
            page = self._page(PAGE_SIZE, token)
            # A page may be empty although more follow. Its token then tells it from the others.
            if (mark := page.findtext("{*}Contents/{*}Key") or f"\0{token}") in first_keys:
                yield Incomplete("The server sent the same page of the listing twice.")
                return
            first_keys.add(mark)
            yield from self._files(page)
            if page.findtext("{*}IsTruncated") == "false":
                return
            if not (token := page.findtext("{*}NextContinuationToken", "")):
                yield Incomplete("The server cut the listing short without a way to continue.")
                return

    def _page(self, size: int, token: str = "") -> ElementTree.Element:
        # Keys are asked for encoded, because they may hold characters that XML cannot.
        query = {"list-type": 2, "encoding-type": "url", "max-keys": size}
        query |= {"prefix": self.settings.prefix} | ({"continuation-token": token} if token else {})
        body = self._get(f"{self._bucket_url}?{urlencode(query, quote_via=quote)}")
        try:
            page = ElementTree.fromstring(body)
        except ElementTree.ParseError:
            page = None
        if page is None or not page.tag.endswith("ListBucketResult"):
            raise IntegrationError(
                "body",
                "The reply is not a bucket's listing. "
                "Check that the endpoint is the storage's API and not its web console.",
            )
        return page

    def _files(self, page: ElementTree.Element) -> Iterator[ListedFile]:
        for item in page.iterfind("{*}Contents"):
            key, size = item.findtext("{*}Key", ""), int(item.findtext("{*}Size") or 0)
            if page.findtext("{*}EncodingType") == "url":
                key = unquote_plus(key)
            if is_wanted(key, self.settings.patterns):
                etag, modified = item.findtext("{*}ETag"), item.findtext("{*}LastModified")
                url = f"{self._bucket_url}/{quote(key)}"
                version = etag and f"{etag}-{modified}"
                yield ListedFile(key, size, version, partial(self._object, url), modified, url)

    def _object(self, url: str) -> bytes:
        if "/./" in url or "/../" in url:  # A client folds these, and would get another object.
            raise IntegrationError("body", 'Its key has "." or ".." as a part. Rename the object.')
        return self._get(url)

    def _get(self, url: str) -> bytes:
        # A signature holds for one address only, so a redirect cannot be followed.
        response = self.http.get(url, headers=self._signature(url), follow_redirects=False)
        if not response.is_success:
            region = response.headers.get("x-amz-bucket-region")
            raise IntegrationError(
                "config",
                "The server redirected the request. Check the endpoint and the region."
                + (f" The bucket is in {region}." if region else ""),
            )
        return response.content

    def _signature(self, url: str) -> dict[str, str]:
        key_id, secret = self.settings.access_key_id, self.settings.secret_access_key
        if not key_id or not secret:
            return {}
        # Only the signer: a botocore session would look for the host's own credentials.

        request = AWSRequest("GET", url)
        credentials = Credentials(key_id, secret.get_secret_value())
        S3SigV4Auth(credentials, "s3", self.settings.region).add_auth(request)
        return dict(request.headers)

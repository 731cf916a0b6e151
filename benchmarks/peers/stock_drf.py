"""Resolving and calling as a stock DRF project would, from the same data as Tidegate.

It checks the key and the grant, decrypts the settings, validates the arguments, calls through a
pooled client and writes an audit row. Run as a script, it creates its database.

Variables: DATABASE, the SQLite file, and UPSTREAM.
"""

import base64
import hashlib
import json
import os

import django
import httpx
from cryptography.fernet import Fernet
from django.conf import settings

settings.configure(
    SECRET_KEY="throwaway",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "rest_framework"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": os.environ["DATABASE"],
            "CONN_MAX_AGE": None,
            "OPTIONS": {"init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"},
        }
    },
)
django.setup()

from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.shortcuts import get_object_or_404  # noqa: E402
from django.urls import path  # noqa: E402
from rest_framework import authentication, exceptions, serializers, views  # noqa: E402
from rest_framework.response import Response  # noqa: E402

cipher = Fernet(base64.urlsafe_b64encode(bytes(32)))
client = httpx.Client(trust_env=False)


class Row(models.Model):
    name = models.CharField(max_length=100)

    class Meta:
        abstract = True
        app_label = "peer"

    def __str__(self):
        return self.name


class Agent(Row):
    data_set = models.SlugField()
    key_digest = models.CharField(max_length=64, unique=True)


class Connection(Row):
    data_set = models.SlugField()
    type = models.SlugField()
    settings = models.BinaryField()


class Grant(Row):
    agent = models.ForeignKey(Agent, models.CASCADE)
    connection = models.ForeignKey(Connection, models.CASCADE)


class Call(Row):
    agent = models.ForeignKey(Agent, models.CASCADE)
    arguments = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)


class KeyAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request):
        digest = hashlib.sha256(request.headers.get("authorization", "").encode()).hexdigest()
        if agent := Agent.objects.filter(key_digest=digest).first():
            return agent, None
        raise exceptions.AuthenticationFailed


class Arguments(serializers.Serializer):
    id = serializers.IntegerField()


class Resolve(views.APIView):
    authentication_classes = [KeyAuthentication]

    def resolve(self, slug, type):
        grants = Grant.objects.filter(
            agent=self.request.user, connection__data_set=slug, connection__type=type
        )
        newest = grants.select_related("connection").order_by("-connection")[:1]
        found = get_object_or_404(newest).connection
        return found, json.loads(cipher.decrypt(bytes(found.settings)))

    def get(self, request, slug, type):
        found, _ = self.resolve(slug, type)
        schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
        tool = {"tool": "item", "description": "Read an item.", "input_schema": schema}
        return Response({"id": found.pk, "name": found.name, "tools": [tool]})

    def post(self, request, slug, type, tool):
        _, config = self.resolve(slug, type)
        arguments = Arguments(data=request.data)
        arguments.is_valid(raise_exception=True)
        reply = client.get(
            f"{config['base_url']}/items/{arguments.validated_data['id']}",
            headers={"Authorization": f"Bearer {config['token']}"},
        )
        result = json.loads(reply.raise_for_status().text.replace(config["token"], "[redacted]"))
        call = Call.objects.create(name=tool, agent=request.user, arguments=request.data)
        return Response({"id": call.pk, "status": "succeeded", "result": result})


urlpatterns = [
    path("<slug>/resolve/<type>/", Resolve.as_view()),
    path("<slug>/resolve/<type>/<tool>/", Resolve.as_view()),
]
application = get_wsgi_application()

if __name__ == "__main__":
    with connection.schema_editor() as editor:
        for model in (Agent, Connection, Grant, Call):
            editor.create_model(model)
    config = {"base_url": os.environ["UPSTREAM"], "token": "a-token-to-redact"}
    sealed = cipher.encrypt(json.dumps(config).encode())
    Grant.objects.create(
        agent=Agent.objects.create(key_digest=hashlib.sha256(b"Bearer key").hexdigest()),
        connection=Connection.objects.create(
            name="Store", data_set="shop", type="stock", settings=sealed
        ),
    )

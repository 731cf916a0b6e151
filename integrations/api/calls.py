"""The audit log."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Call
from ..services import audit
from .base import DataSetView


class CallSerializer(serializers.ModelSerializer[Call]):
    class Meta:
        model = Call
        exclude = ["data_set"]


class Calls(DataSetView):
    queryset = Call.objects.none()
    serializer_class = CallSerializer

    def rows(self) -> QuerySet[Call]:
        return audit.listed(self.access)

    def list(self, request: Request, **_: Any) -> Response:
        """List calls, newest first. An agent sees its own."""
        return self.page(self.rows())

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a call."""
        return self.show(self.get_object())

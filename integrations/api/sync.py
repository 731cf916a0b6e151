"""Runs and the records that they store."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Record, Run
from ..services import records, runs
from .base import DataSetView, id_field


class SkippedItemSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    reason = serializers.CharField()


class RunSerializer(serializers.ModelSerializer[Run]):
    skipped_items = SkippedItemSerializer(many=True)

    class Meta:
        model = Run
        exclude = ["lease", "lease_expires_at", "attempts"]


class RunFilter(serializers.Serializer[Any]):
    connection = id_field()
    status = serializers.ChoiceField(Run.Status.choices, required=False)


class Runs(DataSetView):
    queryset = Run.objects.none()
    serializer_class = RunSerializer

    def rows(self) -> QuerySet[Run]:
        return runs.listed(self.access)

    @extend_schema(parameters=[RunFilter])
    def list(self, request: Request, **_: Any) -> Response:
        """List runs, newest first."""
        return self.page(self.rows().filter(**self.query(RunFilter)))

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a run. Its counts grow while it is running."""
        return self.show(self.get_object())

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="confirm-deletions")
    def confirm_deletions(self, request: Request, **_: Any) -> Response:
        """Delete the records that this run held because they were more than half."""
        run = self.get_object()
        runs.confirm_deletions(self.access, run)
        return self.show(run)


class RecordSerializer(serializers.ModelSerializer[Record]):
    class Meta:
        model = Record
        fields = [
            "id",
            "connection",
            "external_id",
            "title",
            "text",
            "url",
            "data",
            "updated_at",
            "synced_at",
        ]


class RecordFilter(serializers.Serializer[Any]):
    q = serializers.CharField(source="query", required=False, help_text="Words to look for.")
    connection = id_field()


class Records(DataSetView):
    queryset = Record.objects.none()
    serializer_class = RecordSerializer

    def rows(self) -> QuerySet[Record]:
        return records.listed(self.access)

    @extend_schema(parameters=[RecordFilter])
    def list(self, request: Request, **_: Any) -> Response:
        """List or search synced records. An agent sees those of its granted connections."""
        return self.page(records.listed(self.access, **self.query(RecordFilter)))

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a record."""
        return self.show(self.get_object())

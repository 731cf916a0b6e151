"""Runs."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Run
from ..services.sync import deletions, runs
from .base import DataSetView, id_field


class SkippedItemSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    reason = serializers.CharField()


class RunSerializer(serializers.ModelSerializer[Run]):
    skipped_items = SkippedItemSerializer(many=True)

    class Meta:
        model = Run
        exclude = ["lease", "lease_expires_at", "attempts", "has_checkpoint", "held_of"]


class RestoredSerializer(serializers.Serializer[Any]):
    restored = serializers.IntegerField()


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
        return self.page(runs.matching(self.access, **self.query(RunFilter)))

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a run. Its counts grow while it is running."""
        return self.show(self.get_object())

    @extend_schema(request=None)
    @action(["POST"], detail=True, url_path="confirm-deletions")
    def confirm_deletions(self, request: Request, **_: Any) -> Response:
        """Delete the records that this run held because they were more than half."""
        run = self.get_object()
        deletions.confirm(self.access, run)
        return self.show(run)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def cancel(self, request: Request, **_: Any) -> Response:
        """Stop a run. What it has stored so far stays."""
        run = self.get_object()
        runs.cancel(self.access, run)
        return self.show(run)

    @extend_schema(request=None, responses=RestoredSerializer)
    @action(["POST"], detail=True)
    def restore(self, request: Request, **_: Any) -> Response:
        """Bring back the records that this run deleted, within 30 days."""
        return Response({"restored": deletions.restore_run(self.access, self.get_object())})

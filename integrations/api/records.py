"""Records, and the feed of their changes."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from ..models import Record
from ..services import changes, deletions, records
from ..services.access import find
from .base import DataSetView, id_field
from .drf import MAX_PAGE_SIZE, PAGE_SIZE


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
            "deleted_at",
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

    @extend_schema(responses=RecordSerializer(many=True))
    @action(["GET"], detail=False)
    def deleted(self, request: Request, **_: Any) -> Response:
        """List the deleted records that can still be restored."""
        return self.page(deletions.restorable(self.access))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def restore(self, request: Request, id: str, **_: Any) -> Response:
        """Bring back a deleted record. The next complete listing deletes it again if it is gone."""
        deletions.restore(self.access, find(deletions.restorable(self.access), id))
        return self.show(self.get_object())


class ChangeSerializer(serializers.Serializer[Any]):
    action = serializers.ChoiceField(["stored", "deleted"])
    id = serializers.IntegerField(help_text="The record's id.")
    connection = serializers.IntegerField(source="connection_id")
    external_id = serializers.CharField()
    record = RecordSerializer(allow_null=True)


class ChangePageSerializer(serializers.Serializer[Any]):
    results = ChangeSerializer(many=True)
    cursor = serializers.CharField(help_text="Keep this, and pass it next time.")
    next = serializers.CharField(allow_null=True, help_text="Null once you have caught up.")


class ChangeFilter(serializers.Serializer[Any]):
    cursor = serializers.CharField(default="", help_text="Leave it out to start at the beginning.")
    limit = serializers.IntegerField(default=PAGE_SIZE, min_value=1, max_value=MAX_PAGE_SIZE)


class Changes(DataSetView):
    queryset = Record.objects.none()
    serializer_class = ChangePageSerializer

    @extend_schema(parameters=[ChangeFilter], operation_id="changes")
    def follow(self, request: Request, **_: Any) -> Response:
        """Each record that was stored or deleted since the cursor, as it is now, oldest first."""
        page = changes.follow(self.access, **self.query(ChangeFilter))
        url = replace_query_param(
            settings.PUBLIC_URL + request.get_full_path(), "cursor", page.cursor
        )
        return self.show(
            {"results": page.changes, "cursor": page.cursor, "next": url if page.has_more else None}
        )

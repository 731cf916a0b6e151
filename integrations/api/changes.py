"""The feed of changes to records."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..services.sync import change_feed
from .drf import MAX_PAGE_SIZE, PAGE_SIZE, next_link
from .records import RecordSerializer, RecordView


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


class Changes(RecordView):
    serializer_class = ChangePageSerializer

    @extend_schema(parameters=[ChangeFilter], operation_id="changes")
    def follow(self, request: Request, **_: Any) -> Response:
        """Each record that was stored or deleted since the cursor, as it is now, oldest first."""
        page = change_feed.follow(self.access, **self.query(ChangeFilter))
        url = next_link(request, "cursor", page.cursor) if page.has_more else None
        return self.show({"results": page.changes, "cursor": page.cursor, "next": url})

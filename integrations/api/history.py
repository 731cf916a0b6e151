"""Who changed what."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Event
from ..services.team import history
from .base import DataSetView


class EventSerializer(serializers.ModelSerializer[Event]):
    class Meta:
        model = Event
        fields = ["id", "created_at", "actor", "actor_key", "action", "subject", "details"]


class EventFilter(serializers.Serializer[Any]):
    kind = serializers.CharField(required=False, help_text='What was changed, as in "grant".')
    actor = serializers.CharField(required=False, help_text="A user name.")
    q = serializers.CharField(required=False, help_text="Words, all of which must occur.")


class History(DataSetView):
    queryset = Event.objects.none()
    serializer_class = EventSerializer

    @extend_schema(parameters=[EventFilter])
    def list(self, request: Request, **_: Any) -> Response:
        """List the changes that people made, newest first."""
        events = history.of_data_set(self.access)
        return self.page(history.matching(events, **self.query(EventFilter)))

"""Where a data set's notifications go."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Channel, Notice
from ..services.access import find
from ..services.operations import channels
from .base import DataSetView, Input


def _kinds(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.ChoiceField(Notice.Kind.values), **options)


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    kinds = _kinds()
    waiting = serializers.IntegerField(help_text="Notices that are yet to be sent.")

    class Meta:
        model = Channel
        fields = ["id", "name", "service", "kinds", "tried_at", "error", "waiting", "given_up"]


class ChannelInput(Input):
    name = serializers.CharField()
    url = serializers.CharField(help_text="An Apprise URL. It is never shown again.")
    kinds = _kinds(default=Notice.Kind.values)


class ChannelChangeInput(Input):
    name = serializers.CharField(required=False)
    url = serializers.CharField(required=False, allow_blank=True, help_text="Blank keeps it.")
    kinds = _kinds(required=False)


class Channels(DataSetView):
    queryset = Channel.objects.none()
    serializer_class = ChannelSerializer

    def rows(self) -> QuerySet[Channel]:
        return channels.listed(self.access)

    def list(self, request: Request, **_: Any) -> Response:
        """List the notification channels."""
        return self.page(self.rows())

    @extend_schema(request=ChannelInput, responses={201: ChannelSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Add a channel."""
        rows = self.rows()
        channel = channels.create(self.access, **self.body(ChannelInput))
        return self.show(find(rows, channel.pk), 201)

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a channel."""
        return self.show(self.get_object())

    @extend_schema(request=ChannelChangeInput)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Change a channel."""
        channels.update(self.access, self.get_object(), **self.body(ChannelChangeInput))
        return self.show(self.get_object())

    def destroy(self, request: Request, **_: Any) -> Response:
        """Delete a channel."""
        channels.delete(self.access, self.get_object())
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def test(self, request: Request, **_: Any) -> Response:
        """Send a test message. `error` is empty if it went out."""
        channels.send_test(self.access, self.get_object())
        return self.show(self.get_object())

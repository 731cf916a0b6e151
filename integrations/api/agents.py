"""Agents and their keys."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Agent, ApiKey, Role
from ..services import listing
from ..services.access import find
from ..services.team import agents, key_changes
from .base import DataSetView, Input
from .keys import KeyInput, KeySerializer, KeyTermsInput, NewKeySerializer, RotationInput, issued

_KEY_ID = OpenApiParameter("key_id", int, "path")


class AgentSerializer(serializers.ModelSerializer[Agent]):
    access = serializers.SerializerMethodField()
    keys = KeySerializer(many=True)

    class Meta:
        model = Agent
        fields = ["id", "name", "access", "searches_tools", "keys", "created_at"]

    def get_access(self, agent: Agent) -> str | None:
        return "all" if agent.has_all_connections else None


class NewAgentSerializer(AgentSerializer):
    key = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(AgentSerializer.Meta):
        fields = [*AgentSerializer.Meta.fields, "key"]


class AgentInput(Input):
    name = serializers.CharField()
    access = serializers.ChoiceField(
        ["all"], required=False, allow_null=True, help_text="Covers future connections too."
    )


class NewAgentInput(KeyTermsInput, AgentInput):
    """An agent, and the terms of its first key."""


class AgentChangeInput(AgentInput):
    name = serializers.CharField(required=False)
    searches_tools = serializers.BooleanField(
        required=False,
        help_text="Over MCP, show it search, describe and call instead of each tool.",
    )


class Agents(DataSetView):
    queryset = Agent.objects.none()
    serializer_class = AgentSerializer

    def rows(self) -> QuerySet[Agent]:
        return agents.listed(self.access)

    @extend_schema(parameters=[OpenApiParameter("q", description="Words in the name.")])
    def list(self, request: Request, **_: Any) -> Response:
        """List the agents."""
        return self.page(listing.containing(self.rows(), request.query_params.get("q", ""), "name"))

    @extend_schema(request=NewAgentInput, responses={201: NewAgentSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Create an agent and its first key."""
        given = self.body(NewAgentInput)
        grant_all = bool(given.pop("access", None))
        agent, key = agents.create(self.access, grant_all=grant_all, **given)
        return Response({**AgentSerializer(agent).data, "key": key}, 201)

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read an agent."""
        return self.show(self.get_object())

    @extend_schema(request=AgentChangeInput)
    def partial_update(self, request: Request, **_: Any) -> Response:
        """Change an agent, or give or take its access to the whole data set."""
        given = self.body(AgentChangeInput)
        if "access" in given:
            given["grant_all"] = bool(given.pop("access"))
        agents.update(self.access, self.get_object(), **given)
        return self.show(self.get_object())

    def destroy(self, request: Request, **_: Any) -> Response:
        """Delete an agent. Its keys stop working at once."""
        agents.delete(self.access, self.get_object())
        return Response(status=204)

    @extend_schema(request=KeyInput, responses={201: NewKeySerializer})
    @action(["POST"], detail=True)
    def keys(self, request: Request, **_: Any) -> Response:
        """Issue a further key."""
        return issued(*key_changes.create(self.caller, self.get_object(), **self.body(KeyInput)))

    @extend_schema(parameters=[_KEY_ID], request=RotationInput, responses={201: NewKeySerializer})
    @action(["POST"], detail=True, url_path="keys/(?P<key_id>[^/]+)/rotate")
    def rotate_key(self, request: Request, **_: Any) -> Response:
        """Replace a key by one with the same name, limit and length of life."""
        return issued(*key_changes.rotate(self.caller, self._key(), **self.body(RotationInput)))

    @extend_schema(parameters=[_KEY_ID])
    @action(["DELETE"], detail=True, url_path="keys/(?P<key_id>[^/]+)")
    def revoke_key(self, request: Request, **_: Any) -> Response:
        """Revoke a key."""
        key_changes.revoke(self.caller, self._key())
        return Response(status=204)

    def _key(self) -> ApiKey:
        agent: Agent = self.get_object()
        self.access.require(Role.ADMIN)
        return find(agent.keys.all(), self.kwargs["key_id"])

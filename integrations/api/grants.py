"""What an agent may use."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Agent, Grant
from ..services.access import find
from ..services.refusals import Invalid
from ..services.team import agents, grants
from .base import DataSetView, Input, id_field


class GrantSerializer(serializers.ModelSerializer[Grant]):
    class Meta:
        model = Grant
        fields = ["id", "connection", "integration_type", "tools", "exceptions"]


class GrantInput(Input):
    connection = id_field(allow_null=True)
    integration_type = serializers.CharField(required=False, allow_blank=True)
    access = serializers.ChoiceField(["all"], required=False, help_text="The whole data set.")
    tools = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="allow, ask or deny, by tool."
    )
    exceptions = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="By tool, a superuser's reason to allow a write that cannot be undone.",
    )


@extend_schema(parameters=[OpenApiParameter("agent_id", int, "path")])
class Grants(DataSetView):
    queryset = Grant.objects.none()
    serializer_class = GrantSerializer

    @cached_property
    def agent(self) -> Agent:
        return find(agents.listed(self.access), self.kwargs["agent_id"])

    def rows(self) -> QuerySet[Grant]:
        return self.agent.grants.all()

    def list(self, request: Request, **_: Any) -> Response:
        """List an agent's grants."""
        return self.page(self.rows())

    @extend_schema(request=GrantInput)
    def create(self, request: Request, **_: Any) -> Response:
        """Grant a connection, a type or the whole data set, or replace that grant's policies."""
        agent, given = self.agent, self.body(GrantInput)
        # Said outright, so that a forgotten field never grants everything.
        is_narrow = bool(given.get("connection") or given.get("integration_type"))
        if is_narrow == bool(given.pop("access", None)):
            message = 'Give one of "connection", "integration_type" or "access": "all".'
            raise Invalid.field("connection", message)
        return self.show(grants.put(self.access, agent, **given), 201)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Revoke a grant. This holds from the agent's next call."""
        grants.revoke(self.access, self.get_object())
        return Response(status=204)

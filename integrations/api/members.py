"""Who has which role in a data set."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Membership, Role
from ..services.team import data_sets
from .base import DataSetView, Input


class MemberSerializer(serializers.ModelSerializer[Membership]):
    user = serializers.CharField(allow_null=True)
    group = serializers.CharField(allow_null=True)

    class Meta:
        model = Membership
        fields = ["id", "user", "group", "role"]


class MemberInput(Input):
    user = serializers.CharField(required=False)
    group = serializers.CharField(required=False)
    role = serializers.ChoiceField(Role.choices)


class Members(DataSetView):
    queryset = Membership.objects.none()
    serializer_class = MemberSerializer

    def rows(self) -> QuerySet[Membership]:
        return data_sets.members(self.access)

    def list(self, request: Request, **_: Any) -> Response:
        """List the users and groups that have a role."""
        return self.page(self.rows())

    @extend_schema(request=MemberInput)
    def create(self, request: Request, **_: Any) -> Response:
        """Give a user or a group a role, replacing any that it has."""
        return self.show(data_sets.set_role(self.access, **self.body(MemberInput)), 201)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Take a role away."""
        data_sets.remove_member(self.access, self.get_object())
        return Response(status=204)

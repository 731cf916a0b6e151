"""Data sets and their members."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import DataSet, Membership, Role
from ..services import access
from ..services.team import data_sets
from .base import DataSetView, Input, View


class DataSetSerializer(serializers.ModelSerializer[DataSet]):
    class Meta:
        model = DataSet
        fields = ["id", "name", "slug", "writes_stopped", "audit_days", "created_at"]


class DataSetInput(Input):
    name = serializers.CharField()


class DataSetChangeInput(Input):
    name = serializers.CharField(required=False)
    writes_stopped = serializers.BooleanField(required=False)
    audit_days = serializers.IntegerField(required=False)


class DataSets(View):
    queryset = DataSet.objects.none()
    serializer_class = DataSetSerializer
    lookup_field = lookup_url_kwarg = "slug"

    def list(self, request: Request) -> Response:
        """List the data sets that you have access to."""
        return self.page(access.visible_data_sets(self.caller))

    @extend_schema(request=DataSetInput)
    def create(self, request: Request) -> Response:
        """Create a data set, of which you become an admin."""
        return self.show(data_sets.create(self.caller, **self.body(DataSetInput)), 201)

    def retrieve(self, request: Request, slug: str) -> Response:
        """Read a data set."""
        return self.show(access.enter(self.caller, slug).data_set)

    @extend_schema(request=DataSetChangeInput)
    @transaction.atomic
    def partial_update(self, request: Request, slug: str) -> Response:
        """Rename a data set, stop or resume its writes, or set how long its audit log is kept."""
        entered, given = access.enter(self.caller, slug), self.body(DataSetChangeInput)
        if "name" in given:
            data_sets.rename(entered, given["name"])
        if "writes_stopped" in given:
            data_sets.stop_writes(entered, given["writes_stopped"])
        if "audit_days" in given:
            data_sets.keep_audit_for(entered, given["audit_days"])
        return self.show(entered.data_set)

    def destroy(self, request: Request, slug: str) -> Response:
        """Delete a data set with its connections, records, agents and audit log."""
        data_sets.delete(access.enter(self.caller, slug))
        return Response(status=204)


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

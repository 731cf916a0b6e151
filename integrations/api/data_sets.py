"""Data sets."""

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import DataSet
from ..services import access
from ..services.team import data_sets
from .base import Input, View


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

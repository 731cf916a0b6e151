"""Findings, and acknowledging them."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import Finding
from ..services.sync import findings
from .base import DataSetView, id_field


class FindingSerializer(serializers.ModelSerializer[Finding]):
    class Meta:
        model = Finding
        fields = findings.SHOWN


class FindingFilter(serializers.Serializer[Any]):
    q = serializers.CharField(source="query", required=False, help_text="Words to look for.")
    connection = id_field()
    status = serializers.ChoiceField(
        findings.STATUS_FILTERS, required=False, help_text="Unresolved is open or acknowledged."
    )
    severity = serializers.ChoiceField(Finding.Severity.choices, required=False)


class Findings(DataSetView):
    queryset = Finding.objects.none()
    serializer_class = FindingSerializer

    def rows(self) -> QuerySet[Finding]:
        return findings.listed(self.access)

    @extend_schema(parameters=[FindingFilter])
    def list(self, request: Request, **_: Any) -> Response:
        """List or search findings. An agent sees those of its granted connections."""
        return self.page(findings.listed(self.access, **self.query(FindingFilter)))

    def retrieve(self, request: Request, **_: Any) -> Response:
        """Read a finding."""
        return self.show(self.get_object())

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def acknowledge(self, request: Request, **_: Any) -> Response:
        """Say that it is known. It opens again if it gets worse, or resolves and recurs."""
        finding = self.get_object()
        findings.acknowledge(self.access, finding)
        return self.show(finding)

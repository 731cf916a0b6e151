"""A person's own keys, and the shapes that agents' keys share with them."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..models import ApiKey
from ..services.team import key_changes
from .base import Input, View


class KeySerializer(serializers.ModelSerializer[ApiKey]):
    status = serializers.ChoiceField(ApiKey.Status.choices, read_only=True)

    class Meta:
        model = ApiKey
        fields = [
            *("id", "name", "prefix", "status", "created_at", "expires_at", "rotated_at"),
            *("last_used_at", "requests_per_minute"),
        ]


class NewKeySerializer(KeySerializer):
    key = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(KeySerializer.Meta):
        fields = [*KeySerializer.Meta.fields, "key"]


class KeyTermsInput(Input):
    expires_at = serializers.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text='When the key stops working: a time, a date (its end, in UTC) or, as in "90 '
        'days", a length of time. By default, when the key of this request does.',
    )
    requests_per_minute = serializers.IntegerField(
        required=False,
        allow_null=True,
        min_value=1,
        max_value=key_changes.MAX_REQUESTS_PER_MINUTE,
        help_text="The key's further requests get 429, with Retry-After.",
    )


class KeyInput(KeyTermsInput):
    name = serializers.CharField(required=False, allow_blank=True)


class RotationInput(Input):
    grace = serializers.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text='How long the old key still works, as in "1 hour". By default it stops at once.',
    )


def issued(row: ApiKey, key: str) -> Response:
    return Response({**KeySerializer(row).data, "key": key}, 201)


class OwnKeys(View):
    queryset = ApiKey.objects.none()
    serializer_class = KeySerializer

    def rows(self) -> QuerySet[ApiKey]:
        return key_changes.own(self.caller)

    def list(self, request: Request, **_: Any) -> Response:
        """List your keys."""
        return self.page(self.rows())

    @extend_schema(request=KeyInput, responses={201: NewKeySerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Issue a further key of yours."""
        owner = self.caller.require_person()
        return issued(*key_changes.create(self.caller, owner, **self.body(KeyInput)))

    @extend_schema(request=RotationInput, responses={201: NewKeySerializer})
    @action(["POST"], detail=True)
    def rotate(self, request: Request, **_: Any) -> Response:
        """Replace a key of yours by one with the same name, limit and length of life."""
        old = self.get_object()
        return issued(*key_changes.rotate(self.caller, old, **self.body(RotationInput)))

    def destroy(self, request: Request, **_: Any) -> Response:
        """Revoke a key of yours."""
        key_changes.revoke(self.caller, self.get_object())
        return Response(status=204)

"""What the views and their serializers share."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from ..services import access
from ..services.access import Access, Caller
from ..services.validation import MAX_ERRORS

# As many as a provider may have tools. DRF keeps a kilobyte for each member that is wrong.
MAX_MEMBERS = 10_000


class Input(serializers.Serializer[Any]):
    """A request's body, in which a misspelt field is an error rather than silently lost."""

    def to_internal_value(self, data: Any) -> Any:
        if unknown := [name[:100] for name in data if name not in self.fields][:MAX_ERRORS]:
            message = f"There is no such field. The fields are: {', '.join(self.fields) or 'none'}."
            raise serializers.ValidationError({name: [message] for name in unknown})
        for name, value in data.items():
            if isinstance(value, dict | list) and len(value) > MAX_MEMBERS:
                message = f"This is over the limit of {MAX_MEMBERS:,} members."
                raise serializers.ValidationError({name: [message]})
        return super().to_internal_value(data)


def id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(required=False, min_value=1, max_value=2**63 - 1, **options)


class View(GenericViewSet[Any]):
    lookup_url_kwarg = "id"

    @property
    def caller(self) -> Caller:
        return cast(Caller, self.request.auth)

    def rows(self) -> QuerySet[Any]:
        raise NotImplementedError

    def get_object(self) -> Any:
        return access.find(self.rows(), self.kwargs["id"])

    def body(self, shape: type[Input]) -> dict[str, Any]:
        return _validated(shape(data=self.request.data))

    def query(self, shape: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        given = {name: value for name, value in self.request.query_params.items() if value}
        return _validated(shape(data=given))

    def show(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(row).data, status)

    def page(self, rows: QuerySet[Any], prepare: Callable[[Any], Any] = list) -> Response:
        shown = prepare(self.paginate_queryset(rows))
        return self.get_paginated_response(self.get_serializer(shown, many=True).data)


@extend_schema(parameters=[OpenApiParameter("slug", str, "path", description="The data set.")])
class DataSetView(View):
    """A view under `data-sets/{slug}/`."""

    @cached_property
    def access(self) -> Access:
        return access.enter(self.caller, self.kwargs["slug"])

    def initial(self, *arguments: Any, **keywords: Any) -> None:
        super().initial(*arguments, **keywords)
        _ = self.access  # An outsider gets 404 before anything is said about their input.


def _validated(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)

from typing import cast

from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.views import APIView

from ..services.access import Caller
lazy from ..services.operations import metrics


class Metrics(APIView):
    """It takes a key, and refuses as the API does."""

    schema = None  # It is no part of /api/v1/.

    def get(self, request: Request) -> HttpResponse:

        return HttpResponse(
            metrics.exposition(cast(Caller, request.auth)),
            content_type=metrics.CONTENT_TYPE,
            headers={"Cache-Control": "no-store"},
        )

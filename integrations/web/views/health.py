from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from ...services.operations import broker


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """A missing worker is reported but is no failure: restarting the web process won't mend it."""
    try:
        worker = broker.worker_is_alive()
    except Error:
        return JsonResponse({"status": "failing", "database": False, "worker": None}, status=503)
    return JsonResponse({"status": "ok", "database": True, "worker": worker})

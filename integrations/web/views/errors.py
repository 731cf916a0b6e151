"""Django's error pages. They use neither the session nor the database, which may be the cause."""

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from ... import logs


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return _error(
            400,
            "Tidegate does not know this address",
            "Set TIDEGATE_PUBLIC_URL to the address that people open in their browser, "
            "then restart Tidegate.",
        )
    if isinstance(exception, RequestDataTooBig):
        megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        return _error(413, "That is too large", f"A request may hold at most {megabytes} MB.")
    if isinstance(exception, TooManyFieldsSent):
        limit = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS
        return _error(400, "That is too large", f"A form may hold at most {limit} inputs.")
    return _error(400, "That request could not be read", "Go back, reload the page and try again.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(403, "You cannot do that", "Ask an administrator for access.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _error(
        403,
        "This form could not be trusted",
        "Nothing was changed. Go back, reload the page and try again. If it keeps happening, "
        "allow cookies, and check that TIDEGATE_PUBLIC_URL is the address in your browser.",
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _error(404, "Not found", "There is no page at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    detail = "The fault is Tidegate's. Its log has the details."
    return _error(500, "Something went wrong", detail, request_id=logs.request_id.get())


def _error(status: int, heading: str, detail: str, **more: str) -> HttpResponse:
    context = {"status": status, "heading": heading, "detail": detail, **more}
    return HttpResponse(render_to_string("errors/refused.html", context), status=status)

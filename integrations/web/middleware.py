"""What every request and reply of Django's passes through. The settings name these."""

from collections.abc import Callable
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.loader import render_to_string

Handler = Callable[[HttpRequest], HttpResponseBase]

HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
}


def public_scheme(get_response: Handler) -> Handler:
    """With an https PUBLIC_URL, a request counts as https unless a proxy says that it was not.

    TLS ends at the proxy. If silence meant http, a proxy that says nothing would be redirected for
    ever. A client that lies here only spares itself the redirect.
    """

    def handle(request: HttpRequest) -> HttpResponseBase:
        if settings.SECURE_SSL_REDIRECT:
            said = request.META.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower()
            request.META["wsgi.url_scheme"] = "http" if said == "http" else "https"
        return get_response(request)

    return handle


def content_policy(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if isinstance(response, HttpResponseRedirect) and _takes_a_form_away(request, response.url):
            response = _leaving_page(response)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return handle


def _takes_a_form_away(request: HttpRequest, url: str) -> bool:
    """Browsers hold a form's redirects to `form-action` too. Connect without htmx is one."""
    is_form = request.method == "POST" and "text/html" in request.headers.get("Accept", "")
    return is_form and urlsplit(url).netloc not in ("", request.get_host())


def _leaving_page(redirect: HttpResponseRedirect) -> HttpResponse:
    page = HttpResponse(
        render_to_string("connections/leaving.html", {"url": redirect.url}),
        headers={"Refresh": f"0; url={redirect.url}", "Cache-Control": "no-store"},
    )
    page.cookies = redirect.cookies
    return page

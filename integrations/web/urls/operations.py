"""What monitors ask for."""

from django.urls import URLPattern, path

from ..views import health

top: list[URLPattern] = [
    path("healthz", health.healthz, name="healthz"),
    path("healthz/", health.healthz),
]

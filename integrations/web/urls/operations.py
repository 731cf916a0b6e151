"""What monitors ask for. `/healthz` is answered ahead of Django, in api/front.py."""

from django.urls import URLPattern, path

from ..views.metrics import Metrics

top: list[URLPattern] = [
    path("metrics", Metrics.as_view(), name="metrics"),
    path("metrics/", Metrics.as_view()),
]

from django.urls import include, path, re_path

from integrations.api.metrics import Metrics
from integrations.api.urls import no_such_route

urlpatterns = [
    path("api/v1/", include("integrations.api.urls")),
    re_path("^api(?:/|$)", no_such_route),
    path("metrics", Metrics.as_view(), name="metrics"),
    path("metrics/", Metrics.as_view()),
    path("", include("integrations.web.urls")),
]

handler400 = "integrations.web.views.errors.bad_request"
handler403 = "integrations.web.views.errors.forbidden"
handler404 = "integrations.web.views.errors.not_found"
handler500 = "integrations.web.views.errors.server_error"

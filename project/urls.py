from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("integrations.api.urls")),
    path("", include("integrations.web.urls")),
]

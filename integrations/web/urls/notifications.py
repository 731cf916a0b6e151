"""Where a data set's notifications go."""

from django.urls import URLPattern, path

from ..views import channels

inside: list[URLPattern] = [
    path("settings/notifications/", channels.index, name="channels"),
    path("settings/notifications/<int:pk>/edit/", channels.edit, name="edit-channel"),
    path("settings/notifications/<int:pk>/test/", channels.test, name="test-channel"),
    path("settings/notifications/<int:pk>/delete/", channels.delete, name="delete-channel"),
]

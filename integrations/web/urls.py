from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from .views import (
    accounts,
    agents,
    connection_form,
    connections,
    data_sets,
    health,
    members,
    records,
    runs,
)

_connections = [
    path("", connections.index, name="connections"),
    path("add/", connections.catalogue, name="catalogue"),
    path("add/<str:integration>/", connection_form.add, name="add-connection"),
    path("<int:pk>/edit/", connection_form.edit, name="edit-connection"),
    path("<int:pk>/test/", connections.test, name="test-connection"),
    path("<int:pk>/sync/", connections.sync, name="sync-connection"),
    path("<int:pk>/pause/", connections.set_paused, {"paused": True}, name="pause-connection"),
    path("<int:pk>/resume/", connections.set_paused, {"paused": False}, name="resume-connection"),
    path("<int:pk>/delete/", connections.delete, name="delete-connection"),
]

_data_set: list[URLPattern | URLResolver] = [
    path("", data_sets.home, name="data-set"),
    path("connections/", include(_connections)),
    path("runs/", runs.index, name="runs"),
    path("runs/<int:pk>/", runs.detail, name="run"),
    path("runs/<int:pk>/progress/", runs.progress, name="run-progress"),
    path("runs/<int:pk>/confirm-deletions/", runs.confirm_deletions, name="confirm-deletions"),
    path("records/", records.index, name="records"),
    path("records/<int:pk>/", records.detail, name="record"),
    path("agents/", agents.index, name="agents"),
    path("agents/<int:pk>/", agents.detail, name="agent"),
    path("agents/<int:pk>/delete/", agents.delete, name="delete-agent"),
    path("agents/<int:pk>/keys/", agents.add_key, name="add-agent-key"),
    path("agents/<int:pk>/keys/<int:key_pk>/revoke/", agents.revoke_key, name="revoke-agent-key"),
    path("members/", members.index, name="members"),
    path("members/<int:pk>/remove/", members.remove, name="remove-member"),
    path("settings/", data_sets.settings, name="data-set-settings"),
    path("settings/delete/", data_sets.delete, name="delete-data-set"),
]

urlpatterns = [
    path("", data_sets.index, name="data-sets"),
    path("data-sets/<slug:slug>/", include(_data_set)),
    path("login/", accounts.sign_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/<str:token>/", accounts.first_administrator, name="setup"),
    path("people/", accounts.everyone, name="people"),
    path("account/keys/", accounts.own_keys, name="own-keys"),
    path("account/keys/<int:pk>/revoke/", accounts.revoke_own_key, name="revoke-own-key"),
    path("account/password/", accounts.password, name="password"),
    path("healthz", health.healthz, name="healthz"),
    path("healthz/", health.healthz),
]

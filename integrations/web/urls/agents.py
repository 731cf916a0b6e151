"""Agents, their grants, and API keys."""

from django.urls import URLPattern, path

from ..views import agents, grants, keys

top: list[URLPattern] = [
    path("account/keys/", keys.index, name="own-keys"),
    path("account/keys/<int:pk>/rotate/", keys.rotate, name="rotate-own-key"),
    path("account/keys/<int:pk>/revoke/", keys.revoke, name="revoke-own-key"),
]

inside: list[URLPattern] = [
    path("agents/", agents.index, name="agents"),
    path("agents/<int:pk>/", agents.detail, name="agent"),
    path("agents/<int:pk>/delete/", agents.delete, name="delete-agent"),
    path("agents/<int:pk>/keys/", agents.add_key, name="add-agent-key"),
    path("agents/<int:pk>/keys/<int:key_pk>/rotate/", agents.rotate_key, name="rotate-agent-key"),
    path("agents/<int:pk>/keys/<int:key_pk>/revoke/", agents.revoke_key, name="revoke-agent-key"),
    path("agents/<int:pk>/grants/", grants.index, name="grants"),
    path("agents/<int:pk>/grants/add/", grants.add, name="add-grant"),
    path("agents/<int:pk>/grants/<int:grant_pk>/", grants.index, name="grant"),
    path("agents/<int:pk>/grants/<int:grant_pk>/revoke/", grants.revoke, name="revoke-grant"),
]

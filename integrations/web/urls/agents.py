"""Agents, their grants, and API keys."""

from django.urls import URLPattern, path

from ..views import accounts, agents, grants

top: list[URLPattern] = [
    path("account/keys/", accounts.own_keys, name="own-keys"),
    path("account/keys/<int:pk>/revoke/", accounts.revoke_own_key, name="revoke-own-key"),
]

inside: list[URLPattern] = [
    path("agents/", agents.index, name="agents"),
    path("agents/<int:pk>/", agents.detail, name="agent"),
    path("agents/<int:pk>/delete/", agents.delete, name="delete-agent"),
    path("agents/<int:pk>/keys/", agents.add_key, name="add-agent-key"),
    path("agents/<int:pk>/keys/<int:key_pk>/revoke/", agents.revoke_key, name="revoke-agent-key"),
    path("agents/<int:pk>/grants/", grants.index, name="grants"),
    path("agents/<int:pk>/grants/add/", grants.add, name="add-grant"),
    path("agents/<int:pk>/grants/<int:grant_pk>/", grants.index, name="grant"),
    path("agents/<int:pk>/grants/<int:grant_pk>/revoke/", grants.revoke, name="revoke-grant"),
]

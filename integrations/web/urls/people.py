"""Signing in, people and their roles."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path

from ..views import accounts, members

top: list[URLPattern] = [
    path("login/", accounts.sign_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/<str:token>/", accounts.first_administrator, name="setup"),
    path("people/", accounts.everyone, name="people"),
    path("account/password/", accounts.password, name="password"),
]

inside: list[URLPattern] = [
    path("members/", members.index, name="members"),
    path("members/<int:pk>/remove/", members.remove, name="remove-member"),
]

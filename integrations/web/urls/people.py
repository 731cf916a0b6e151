"""Signing in, people and their roles."""

from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, path

from ..views import accounts, groups, invitations, members, people

top: list[URLPattern] = [
    path("login/", accounts.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/<str:token>/", accounts.first_administrator, name="setup"),
    path("join/<str:token>/", invitations.join, name="join"),
    path("reset/<str:uidb64>/<str:token>/", accounts.ResetPassword.as_view(), name="reset"),
    path("account/password/", accounts.password, name="password"),
    path("people/", people.index, name="people"),
    path("people/<int:pk>/", people.detail, name="person"),
    path("people/<int:pk>/deactivate/", people.deactivate, name="deactivate-person"),
    path("people/<int:pk>/reactivate/", people.reactivate, name="reactivate-person"),
    path("people/<int:pk>/reset-link/", people.reset_link, name="reset-link"),
    path("invitations/", invitations.index, name="invitations"),
    path("invitations/<int:pk>/revoke/", invitations.revoke, name="revoke-invitation"),
    path("groups/", groups.index, name="groups"),
    path("groups/<int:pk>/", groups.detail, name="group"),
    path("groups/<int:pk>/settings/", groups.settings, name="group-settings"),
    path("groups/<int:pk>/delete/", groups.delete, name="delete-group"),
    path("groups/<int:pk>/people/<int:user_pk>/remove/", groups.remove_person, name="leave-group"),
]

inside: list[URLPattern] = [
    path("members/", members.index, name="members"),
    path("members/<int:pk>/remove/", members.remove, name="remove-member"),
    path("members/invitations/", invitations.of_data_set, name="member-invitations"),
    path(
        "members/invitations/<int:pk>/revoke/",
        invitations.revoke_in_data_set,
        name="revoke-member-invitation",
    ),
]

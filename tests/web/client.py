"""A person at the pages, without a real browser."""

from django.test import Client

PASSWORD = "throwaway-admin-pw"
PERSON = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


class Browser(Client):
    """Signed in. A path with no leading slash is inside the data set."""

    def __init__(self, user):
        super().__init__()
        self.user = user
        self.force_login(user)

    def generic(self, method, path, *arguments, **options):
        path = path if path.startswith("/") else f"/data-sets/handbook/{path}"
        return super().generic(method, path, *arguments, **options)

    def htmx(self, path, data=None):
        return self.post(path, data, headers={"HX-Request": "true"})

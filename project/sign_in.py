"""The settings for signing in and for passwords."""

from datetime import timedelta

LOGIN_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_USERNAME_FORM_FIELD = "username"
# Axes stores the inputs of a failed attempt, except these. `next` may hold an invitation.
AXES_SENSITIVE_PARAMETERS = [
    "username",
    "old_password",
    "new_password1",
    "new_password2",
    "next",
    "csrfmiddlewaretoken",
]
# Axes insists on an address, and is given the same one for all. The throttle module says why.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "integrations.web.throttle.counter"
AXES_CLIENT_IP_CALLABLE = "integrations.web.throttle.no_address"
AXES_CLIENT_STR_CALLABLE = "integrations.web.throttle.name_for_log"
AXES_LOCKOUT_CALLABLE = "integrations.web.throttle.locked_out"

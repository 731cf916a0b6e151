from pathlib import Path
from urllib.parse import quote, urlsplit

import django_stubs_ext
from platformdirs import user_data_dir

from integrations.keyfiles import read_or_generate

from . import environment as env

# Lets classes such as QuerySet and ModelSerializer take type arguments.
django_stubs_ext.monkeypatch()

# A wheel carries templates and static files inside this package; a checkout, beside it.
_PACKAGE = Path(__file__).resolve().parent
ASSETS_DIR = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DATA_DIR = env.read("DATA_DIR", env.private_folder, user_data_dir("tidegate"))
PUBLIC_URL = env.read("PUBLIC_URL", env.origin, "http://127.0.0.1:8000")
SECRET_KEY = env.read("SECRET_KEY", str) or read_or_generate(DATA_DIR / "secret.key")
ENCRYPTION_KEYS = env.read("ENCRYPTION_KEYS", env.keys)
ALLOWED_NETWORKS = env.read("ALLOWED_NETWORKS", env.networks)
CATALOG_INTEGRATION_PLUGINS = env.read("INTEGRATION_PLUGINS", env.items)
CATALOG_INTEGRATION_MANAGERS = env.read("INTEGRATION_MANAGERS", env.items)

_SQLITE_URL = f"sqlite:///{quote(str(DATA_DIR))}/tidegate.sqlite3"
DATABASES = {"default": env.read("DATABASE_URL", env.database, _SQLITE_URL)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.read("BROKER_URL", str, f"sqla+sqlite:///{DATA_DIR}/broker.sqlite3")

DEBUG = False
ROOT_URLCONF = "project.urls"
WSGI_APPLICATION = "project.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

_PUBLIC = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = [_PUBLIC.netloc.removesuffix(f":{_PUBLIC.port}"), "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _PUBLIC.scheme == "https"
# Cookies ignore the port, so the usual names would clash with other local Django sites.
SESSION_COOKIE_NAME = "tidegate_session"
CSRF_COOKIE_NAME = "tidegate_csrf"
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024

LOGIN_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

INSTALLED_APPS = [
    "integrations",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
# Served from where they are installed, so that no collectstatic step is needed.
WHITENOISE_USE_FINDERS = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "scrubbed": {
            "class": "integrations.logs.ScrubbingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "scrubbed"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "integrations": {"level": "INFO"},
    },
}

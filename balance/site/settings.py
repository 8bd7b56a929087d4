"""Django's settings, from the site's options."""

import ipaddress
import os
import zlib
from contextlib import suppress
from urllib.parse import urlsplit

import dj_database_url
from django.http.request import split_domain_port

from balance.site import options, uploads

SITE = options.current()
SECRET_KEY = (SITE.home / options.SECRET_FILE).read_text()


def _hosts() -> list[str]:
    """Return the allowed host names. A site on loopback allows only its own, to prevent DNS rebinding."""
    own = ["localhost", "127.0.0.1", "[::1]", SITE.host]
    if SITE.url:
        return [*own, split_domain_port(urlsplit(SITE.url).netloc)[0]]
    with suppress(ValueError):
        return own if ipaddress.ip_address(SITE.host).is_loopback else ["*"]
    return own


ALLOWED_HOSTS = _hosts()
CSRF_TRUSTED_ORIGINS = [SITE.url] if SITE.url else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = (SITE.url or "").startswith("https:")
# Browsers send a host's cookies to all its ports, where another site may be running.
_OWN = f"{zlib.crc32(bytes(SITE.home)):08x}"
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = f"session-{_OWN}", f"csrftoken-{_OWN}"

_SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": SITE.home / "site.db",
    "CONN_MAX_AGE": None,
    "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"},
}
_HAS_DATABASE_URL = bool(os.environ.get(options.DATABASE_VARIABLE))
DATABASES = {"default": dj_database_url.config(options.DATABASE_VARIABLE) if _HAS_DATABASE_URL else _SQLITE}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    *(f"django.contrib.{name}" for name in ("auth", "contenttypes", "sessions", "messages")),
    "balance.site",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "balance.site.guards.content_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
_CONTEXTS = ["django.template.context_processors.request", "django.contrib.auth.context_processors.auth"]
_CONTEXTS += ["django.contrib.messages.context_processors.messages", "balance.site.views.pages.about"]
_ENGINE = "django.template.backends.django.DjangoTemplates"
TEMPLATES = [{"BACKEND": _ENGINE, "APP_DIRS": True, "OPTIONS": {"context_processors": _CONTEXTS}}]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
_IN_MEMORY = "django.core.cache.backends.locmem.LocMemCache"
CACHES = {"default": {"BACKEND": _IN_MEMORY, "OPTIONS": {"MAX_ENTRIES": 100_000}}}
ROOT_URLCONF = "balance.site.urls"
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "login", "entries", "leaderboard"
FILE_UPLOAD_MAX_MEMORY_SIZE, DATA_UPLOAD_MAX_NUMBER_FILES = uploads.MAX_REQUEST_BYTES, 1
TIME_ZONE, USE_I18N = "UTC", False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"errors": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "loggers": {name: {"handlers": ["errors"], "propagate": False} for name in ("django", "waitress")}
    | {"django.security": {"level": "CRITICAL"}},  # a visitor's bad request is no fault of the site's
}

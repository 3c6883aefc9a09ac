"""Settings. Everything that differs between installations comes from the environment."""

import sqlite3
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import environ
from csp.constants import NONE, SELF
from platformdirs import user_data_dir

from observer_site.home import prepare_home, stored_secret_key
from observer_site.logs import is_worth_logging

env = environ.Env()

ONLOOKER_HOME = prepare_home(env.str("ONLOOKER_HOME", "") or user_data_dir("onlooker"))
SECRET_KEY_IS_GIVEN = bool(env.str("ONLOOKER_SECRET_KEY", ""))
SECRET_KEY = env.str("ONLOOKER_SECRET_KEY") if SECRET_KEY_IS_GIVEN else stored_secret_key(ONLOOKER_HOME)
DEBUG = env.bool("ONLOOKER_DEBUG", False)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("ONLOOKER_HOSTS", default=[])]

MODEL_TIMEOUT_S = env.float("ONLOOKER_MODEL_TIMEOUT_S", 1800)

LIBRARY_URL = env.str("ONLOOKER_LIBRARY_URL", "").strip().rstrip("/") or "https://raw.githubusercontent.com"

LLM_URL = env.str("ONLOOKER_LLM_URL", "").strip()
LLM_KEY = env.str("ONLOOKER_LLM_KEY", "").strip()
LLM_CONCURRENCY = max(env.int("ONLOOKER_LLM_CONCURRENCY", 4), 1)
LLM_MAX_REQUESTS = env.int("ONLOOKER_LLM_MAX_REQUESTS", 20_000)
LLM_TIMEOUT_S = env.float("ONLOOKER_LLM_TIMEOUT_S", 120)
LLM_RETRIES = env.int("ONLOOKER_LLM_RETRIES", 6)

if env.bool("ONLOOKER_BEHIND_HTTPS_PROXY", False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]

# The families of studies. Each is an app with no tables of its own, and comes after any that it builds on.
DOMAINS = [
    "studies.domains.walks",
    "studies.domains.media",
    "studies.domains.usar",
]

INSTALLED_APPS = [
    "studies",
    *DOMAINS,
    # urls.py imports the admin's pages, so that a command does not wait for the libraries that they use.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "observer_site.middleware.straight_to_the_visit",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "observer_site.middleware.limit_request_size",
    "django.contrib.messages.middleware.MessageMiddleware",
    "observer_site.middleware.count_forms_once",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

# `serve` sets these for the processes that take participants, which pass all else on to the first port.
RESEARCHERS_PORT = env.int("ONLOOKER_RESEARCHERS_PORT", 0)
SUPERVISOR_PORT = env.int("ONLOOKER_SUPERVISOR_PORT", 0)
ROOT_URLCONF = "observer_site.participant_urls" if RESEARCHERS_PORT else "observer_site.urls"
WSGI_APPLICATION = "observer_site.wsgi.application"

# A wheel carries static/ and templates/ inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# The system's own temporary folder is often memory, and recordings run to gigabytes.
FILE_UPLOAD_TEMP_DIR = prepare_home(str(ONLOOKER_HOME / "uploading"))

# Ticking every decision point of a long mission, or every quota of 100 conditions, is a lot of fields.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
# The player's modules import each other by plain name, so an upgrade must never mix old with new.
WHITENOISE_MAX_AGE = 0

if env.str("DATABASE_URL", ""):
    _database = env.db_url("DATABASE_URL")
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ONLOOKER_HOME / "onlooker.sqlite3"}
if _database["ENGINE"].endswith("sqlite3"):
    _database["OPTIONS"] = {
        # Writers queue for the lock when they begin; otherwise all but one meet "database is locked".
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # FULL: an answer is on the disk before it is acknowledged. secure_delete: an erased one is overwritten.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "studies.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_REDIRECT_URL = "admin:index"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "admin/locked_out.html"
AXES_ENABLE_ADMIN = False
AXES_DISABLE_ACCESS_LOG = True
# By username alone: no address is stored, and behind a proxy everyone would share one.
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_CLIENT_IP_CALLABLE = lambda request: None  # noqa: E731

# The second asks for HSTS preloading, which binds a whole domain for years and is not an app's to choose.
SILENCED_SYSTEM_CHECKS = ["axes.W006", "security.W021"]

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
# The admin is in English, and each study has a language of its own: see studies/languages.py.
USE_I18N = False
LOCALE_PATHS = [_PACKAGE.parent / "studies" / "locale"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "studies.api.errors.AnyAccept",
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "studies.api.errors.as_response",
    "UNAUTHENTICATED_USER": None,
}
_VISIT_HEADER = {"type": "apiKey", "in": "header", "name": "Authorization", "description": "`Visit TOKEN`"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Onlooker",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "APPEND_COMPONENTS": {"securitySchemes": {"visit": _VISIT_HEADER}},
}

BROKER_FILE = None if env.str("REDIS_URL", "") else ONLOOKER_HOME / "broker.sqlite3"
if BROKER_FILE is None:
    CELERY_BROKER_URL = env.str("REDIS_URL")
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "max_retries": 0,
    }
else:
    # The file is not named in the URL, where a % or a ? in its path would mean something else.
    CELERY_BROKER_URL = "sqla+sqlite:///broker"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "creator": partial(sqlite3.connect, BROKER_FILE, check_same_thread=False)
    }
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "observer_site.logs.WithoutSecrets",
            "format": "{asctime} {levelname} {name}: {message}",
            "style": "{",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "filters": {"deaths": {"()": "django.utils.log.CallbackFilter", "callback": is_worth_logging}},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "uvicorn": {"handlers": [], "propagate": True},
        # It would record participants' addresses, and the platform's ids in their links.
        "uvicorn.access": {"handlers": [], "propagate": False},
        "uvicorn.error": {"level": "INFO", "filters": ["deaths"]},
    },
}

"""Safe with no configuration. docs/deployment.md lists the environment variables."""

import ssl
import sys
from pathlib import Path
from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF

from rejoinder.home import on_a_network, open_home

env = environ.Env()

REJOINDER_HOME, SECRET_KEY = open_home()
REJOINDER_URL = env.str("REJOINDER_URL", "").rstrip("/")
REDIS_URL = env.str("REDIS_URL", "")
ARTIFACTS = REJOINDER_HOME / "artifacts"

# A wheel holds the templates and static files in this package; a checkout, beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("REJOINDER_HOSTS", default=[])]
_public = urlsplit(REJOINDER_URL)
if REJOINDER_URL:
    if _public.scheme not in ("http", "https") or not _public.hostname or _public.path:
        sys.exit(
            "REJOINDER_URL should be an address with no path, such as https://rate.example.org"
        )
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [REJOINDER_URL]
if _public.scheme == "https":  # Rejoinder speaks plain HTTP, so a proxy stands in front.
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST, SECURE_REDIRECT_EXEMPT = _public.netloc, ["^healthz$"]
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = 180 * 24 * 3600, True
    # Putting a domain on the browsers' preload list is hard to undo, and is its owner's choice.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
# A link's token is in its path. With no referrer at all, forms would lose their Origin header.
SECURE_REFERRER_POLICY = "strict-origin"
# Cookies ignore ports, so Django's default names would clash with other local projects.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "rejoinder_session", "rejoinder_csrf"

INSTALLED_APPS = [
    "annotation",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "annotation.views.annotator.express.middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "annotation.views.limits.middleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "rejoinder.urls"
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
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # No collectstatic step.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "object-src": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL") | {"CONN_HEALTH_CHECKS": True}}
else:
    DATABASES = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": REJOINDER_HOME / "db.sqlite3"}
    }
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["NAME"] = Path(DATABASES["default"]["NAME"]).resolve()
    # The write-ahead log needs shared memory, which machines that share a folder do not have.
    _networked = on_a_network(DATABASES["default"]["NAME"])
    _pragmas = [
        f"journal_mode={'TRUNCATE' if _networked else 'WAL'}",
        "synchronous=FULL",
        "fullfsync=ON",  # On macOS, fsync alone leaves a commit in the drive's cache.
        "secure_delete=ON",
        f"journal_size_limit={64 * 1024**2}",  # Or the log stays as large as the largest import.
    ]
    DATABASES["default"]["OPTIONS"] = {
        # A deferred transaction that reads and then writes fails at once under contention.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "; ".join(f"PRAGMA {pragma}" for pragma in _pragmas),
    }
else:
    # By default libpq waits for ever to connect, and for hours to notice a server that vanished.
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 10,
        "keepalives_idle": 20,
        "keepalives_interval": 5,
        "keepalives_count": 4,
        "tcp_user_timeout": 40_000,
    } | DATABASES["default"].get("OPTIONS", {})
DATABASES["default"]["CONN_MAX_AGE"] = 600
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "studies"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LOCALE_PATHS = [REJOINDER_HOME / "locale"]
DATA_UPLOAD_MAX_NUMBER_FIELDS = 3000  # The settings page, or a choice for each column of a file.
DATA_UPLOAD_MAX_NUMBER_FILES = 300

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],  # Each view names its own.
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotation.api.base.as_error",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Rejoinder",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SORT_OPERATIONS": False,
    "POSTPROCESSING_HOOKS": [],
}

_FORMATS = {
    "text": {"()": "rejoinder.logs.Text", "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    "json": {"()": "rejoinder.logs.JsonLines"},
}
_format = env.str("REJOINDER_LOG", "").lower() or "text"
if _format not in _FORMATS:
    sys.exit("REJOINDER_LOG should be text or json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"chosen": _FORMATS[_format]},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "chosen"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "annotation": {"level": "INFO"}},
}

CELERY_BROKER_URL = REDIS_URL
if REDIS_URL.startswith("rediss://") and "ssl_" not in REDIS_URL:
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED}  # Celery's default checks nothing.
# The job row is the truth and a worker resends it, so messages are acknowledged early, carry
# only an id, and may be lost. Late acknowledgement would run an hour-long job twice.
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_keepalive": True}

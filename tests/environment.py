"""The tests take no setting from the shell that runs them, apart from their own `ONLOOKER_TEST_*`."""

import os

PREFIXES = ("ONLOOKER_", "OPENAI_", "CELERY_", "DJANGO_SUPERUSER_", "MPLBACKEND")
TERMINAL = ("COLUMNS", "LINES", "FORCE_COLOR", "NO_COLOR", "PYTHON_COLORS", "DJANGO_COLORS")
TERMINAL += ("TTY_COMPATIBLE", "TTY_INTERACTIVE")
SERVERS = ("DATABASE_URL", "REDIS_URL")


def forget_the_shells_settings():
    for name in list(os.environ):
        if name in TERMINAL or (name.startswith(PREFIXES) and not name.startswith("ONLOOKER_TEST_")):
            del os.environ[name]
    os.environ["MATPLOTLIBRC"] = os.devnull
    # These may name a running site's servers, or another program's.
    if not os.environ.get("ONLOOKER_TEST_SERVERS"):
        for name in SERVERS:
            os.environ.pop(name, None)

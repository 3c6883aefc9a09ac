"""The product's settings, in a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile

from tests.environment import forget_the_shells_settings

forget_the_shells_settings()
os.environ["ONLOOKER_HOME"] = tempfile.mkdtemp(prefix="onlooker-test-")
atexit.register(shutil.rmtree, os.environ["ONLOOKER_HOME"], ignore_errors=True)

from observer_site.settings import *  # noqa: E402, F403
from observer_site.settings import DATABASES, ONLOOKER_HOME  # noqa: E402

# Models run in the tests' own process, which can stand in for them. tests/faults tries a process of their own.
MODEL_TIMEOUT_S = 0

# A test that fetches from the library brings its own mirror.
LIBRARY_URL = "no-mirror"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, not memory, so that threads meet the same locks as in production.
    DATABASES["default"]["TEST"] = {"NAME": ONLOOKER_HOME / "test.sqlite3"}

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of outside test data, which is not part of the project."""
    folder = os.environ.get("ONLOOKER_TEST_DATA")
    if not folder:
        pytest.skip("ONLOOKER_TEST_DATA does not name a folder of outside test data")
    return Path(folder)

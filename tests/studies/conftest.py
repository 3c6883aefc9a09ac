import pytest

from studies.models import User
from tests.studies.building import published, small_design


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner", is_staff=True)


@pytest.fixture
def study(owner):
    """Published, with two conditions of three training trials, three test trials, and no model run yet."""
    return published(small_design(), owner)


@pytest.fixture
def researcher(client, owner):
    client.force_login(owner)
    return client

import pytest

from studies.design.blank_study import blank_study
from studies.models import User
from tests.studies.building import published, set_draft, small_design
from tests.studies.by_hand import CONSENT, PAGES, SURVEY, TASK, design_with
from tests.studies.editing import Editor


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


@pytest.fixture
def editor(researcher, owner):
    study = blank_study("draft", owner, "A draft")
    set_draft(study, design_with(CONSENT, PAGES, TASK, SURVEY))
    return Editor(researcher, study)

import pytest

from studies.design.blank_study import blank_study
from studies.domains.usar.training import Utterances
from studies.models import User
from tests.engine.usar.conftest import one_thread, toy_encoder  # noqa: F401
from tests.language_servers import KEY, standing_in
from tests.studies.building import published, set_draft, small_design
from tests.studies.by_hand import CONSENT, PAGES, SURVEY, TASK, design_with
from tests.studies.editing import Editor


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner", is_staff=True)


@pytest.fixture
def study(owner):
    """Published, with two conditions of three training trials, three test trials, and no model run yet."""
    study = published(small_design(), owner)
    # These tests are of bookkeeping, which a rough prediction serves as well as a precise one.
    run = study.live.runs.get(model="ibl")
    run.parameters |= {"draws": 10, "episodes": 10}
    run.save(update_fields=["parameters"])
    return study


@pytest.fixture
def researcher(client, owner):
    client.force_login(owner)
    return client


@pytest.fixture
def editor(researcher, owner):
    study = blank_study("draft", owner, "A draft")
    set_draft(study, design_with(CONSENT, PAGES, TASK, SURVEY))
    return Editor(researcher, study)


@pytest.fixture
def tiny_starters(monkeypatch, settings, tmp_path, toy_encoder):  # noqa: F811
    settings.ONLOOKER_HOME = tmp_path
    talk = {"encoder": toy_encoder, "simulated_teams": 2, "repeats": 1}
    monkeypatch.setattr(Utterances, "starter_options", talk)


@pytest.fixture
def server(settings):
    """A stand-in for a language model's."""
    with standing_in() as server:
        settings.LLM_URL, settings.LLM_KEY, settings.LLM_RETRIES = server.url, KEY, 3
        yield server

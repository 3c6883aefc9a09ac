"""Small video studies, from one short simulated mission."""

from functools import cache

import pytest
from django.core.files import File

from models_engine import networks, usar
from models_engine.usar.simulator.files import simulated_reading
from studies.design.generation import create_study, queue_build
from studies.design.publishing import publish
from studies.document import Role
from studies.domains.media.recordings import add_recording
from studies.domains.usar import missions
from studies.models.design import load_design
from tests.filming import filmed
from tests.studies.building import work
from tests.studies.taking import Taker

QUICK_GRU = {"epochs": 1, "restarts": 1, "test_share": 0}
SMALL = {"segments": 3, "window_s": 2, "lead_in_s": 1, "long_stretches": "trim", "height_px": 144}


@pytest.fixture
def without_networks(monkeypatch, settings, tmp_path):
    """As if the neural extra were not installed, and with an empty media folder."""
    monkeypatch.setattr(networks, "PACKAGES", ("not_installed",))
    settings.ONLOOKER_HOME = tmp_path


@cache
def short_reading():
    return simulated_reading(usar.SimulationOptions(seed=4, duration_s=60, rate_hz=2))


def built(owner, preset="usar-team", slug="v", reading=None, **changes):
    (mission,) = missions.store(owner.pk, [reading or short_reading()])
    parameters = ({} if preset == "utterances" else SMALL) | {"missions": [mission.fingerprint]} | changes
    study = create_study(slug, owner, preset, parameters, seed=0)
    queue_build(study)
    return worked(study)


def worked(study):
    work()
    study.refresh_from_db()
    return study


def opened(study):
    publish(study)
    return worked(study)


def task_steps(study):
    return [step for block, step in load_design(study.draft_id).steps() if block.role is Role.TASK]


def recorded(owner, path, **film):
    with filmed(path, **film).open("rb") as file:
        return add_recording(owner, File(file, path.name))


class Viewer(Taker):
    """Passes the quiz, and gives the same answer to all else."""

    def __init__(self, *args, pick=0, **options):
        super().__init__(*args, **options)
        self.pick = pick

    def _choose(self, question):
        for _, step in self.visit.version.design.steps() if question["key"].startswith("quiz") else ():
            if question["key"] in step.truths:
                return step.truths[question["key"]]
        if question["key"] == "marker_related":
            return question["format"]["options"][self.pick]["value"]
        return super()._choose(question)

    def fetch(self, step, name="clip.mp4", **headers):
        return self.client.get(f"/api/v1/media/{step['media_key']}/{name}", headers=headers)

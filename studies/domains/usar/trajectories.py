"""The trajectories of a study: one for each mission or each rescuer in it, with the points proposed in each."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field

from models_engine import usar
from models_engine.errors import InputError
from models_engine.media.video.clip import Clip, Digest, Source
from models_engine.questions import Trial, Value, fingerprint
from models_engine.usar.video_study.decision_points import Candidate, Point
from models_engine.usar.video_study.segments import Pacing, segment_trials
from studies.models import Mission, Recording, Study
from studies.models.media import Proposal

EARLIER_KEPT = 5


class Trajectory(Value):
    key: str
    """The key of its condition."""
    title: str
    mission: Digest
    view: str
    duration_s: float
    length_s: float
    sources: tuple[Source, ...] = Field(max_length=8)
    minimap: bool
    candidates: tuple[Candidate, ...] = ()
    sampled: tuple[Point, ...] = ()

    def with_proposals(self, candidates: Sequence[Candidate], sampled: Sequence[Point]) -> Self:
        return self.model_copy(update={"candidates": tuple(candidates), "sampled": tuple(sampled)})

    def covered_by_recordings(self, owner_id: int, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the candidates that fall within every one of its recordings."""
        used = Recording.objects.filter(
            owner=owner_id, digest__in=[source.recording for source in self.sources]
        )
        spans = [(-each.offset_s, each.probe["duration_s"] - each.offset_s) for each in used]
        return [each for each in candidates if all(start < each.time_s <= end for start, end in spans)]

    def trials(
        self, owner_id: int, labelled: usar.LabelledMission, points: Sequence[Point], pacing: Pacing
    ) -> list[Trial]:
        from models_engine.media.video.compositor import check_cut
        from studies.domains.media.recordings import footage_of

        recordings = footage_of(owner_id, self.sources)
        try:
            trials = segment_trials(
                labelled,
                points,
                pacing,
                digest=self.mission,
                length_s=self.length_s,
                view=self.view,
                sources=self.sources,
                minimap=self.minimap,
            )
            for trial in trials:
                assert isinstance(trial.stimulus, Clip)
                check_cut(trial.stimulus, recordings)
        except InputError as error:
            raise InputError(f"{self.title}: {error}") from error
        return trials


def condition_key(mission: usar.Mission, view: str) -> str:
    """Return the key of a trajectory's condition. It depends on no other mission, so adding one changes no key."""

    def plain(text: str, length: int) -> str:
        return re.sub(r"[^a-z0-9]+", "-", text.lower())[:length].strip("-")

    name = plain(mission.trial, 20)
    if not name[:1].isalpha():
        name = f"m{name}"
    key = f"{name}-{mission.fingerprint[:6]}"
    if view:
        key += f"-{mission.callsigns.index(view) + 1}{plain(view, 12)}"
    return key


def basis_of(parameters: Value, seed: int) -> str:
    """Return a fingerprint of the recipe, without the points that were set by hand, which change no proposal."""
    return fingerprint([seed, parameters.model_dump(mode="json", exclude={"points"}, exclude_defaults=True)])


def store_proposal(
    study: Study, trajectories: Sequence[Trajectory], basis: str, missions: Sequence[Mission]
) -> None:
    """Store the proposed points. Earlier proposals are kept, since the build may yet fail or be undone."""
    new = {
        "trajectories": [each.model_dump(mode="json") for each in trajectories],
        "basis": basis,
        "missions": {row.fingerprint: _mission_state(row) for row in missions},
    }
    earlier = [each for each in _proposals(study) if each["basis"] != basis]
    document = {"format_version": 2, "proposals": [new, *earlier[:EARLIER_KEPT]]}
    Proposal.objects.update_or_create(study=study, defaults={"document": document})


def proposed(study: Study, basis: str) -> list[Trajectory]:
    """Return the trajectories that were proposed by that recipe, if any."""
    return [Trajectory.read(each) for each in _proposal(study, basis).get("trajectories", ())]


def changed_missions(study: Study, basis: str) -> list[Mission]:
    """Return the missions that were uploaded again, or given other beliefs, since that recipe was built."""
    states = _proposal(study, basis).get("missions", {})
    rows = Mission.objects.filter(owner=study.owner_id, fingerprint__in=states).defer("summary")
    return [row for row in rows.iterator(1) if _mission_state(row) != states[row.fingerprint]]


def _proposals(study: Study) -> list[dict[str, Any]]:
    stored = Proposal.objects.filter(study=study).first()
    return stored.document["proposals"] if stored else []


def _proposal(study: Study, basis: str) -> dict[str, Any]:
    return next((each for each in _proposals(study) if each["basis"] == basis), {})


def _mission_state(row: Mission) -> str:
    return fingerprint([hashlib.sha256(row.data).hexdigest(), row.beliefs])

"""The majority's answer about each utterance, as a table that `train utterances` learns from."""

from collections import Counter, defaultdict

from models_engine.usar.video_study.questions import MARKER_RELATED
from models_engine.usar.video_study.stimuli import Said
from studies.results.cohort import Cohort
from studies.results.table import Table, cell

COLUMNS = ("text", "team", MARKER_RELATED.key, "votes", "simulated")


def labels_table(cohort: Cohort) -> Table:
    """Of those who finished and were not excluded. A tie has no label, so training leaves it out."""
    votes: dict[Said, Counter[str]] = defaultdict(Counter)
    for visit, stored in cohort.with_responses():
        for response in stored if visit.finished and not visit.excluded else ():
            step = visit.step_at(response.position)[1]
            if isinstance(step.stimulus, Said) and step.questions[response.slot].key == MARKER_RELATED.key:
                votes[step.stimulus][response.answer] += 1
    rows = (
        (
            said.text,
            said.team,
            "" if counted["1"] == counted["0"] else cell(counted["1"] > counted["0"]),
            f"{counted['1']} yes, {counted['0']} no",
            cell(said.simulated or cohort.simulated),
        )
        for said, counted in votes.items()
    )
    return Table(COLUMNS, sorted(rows))

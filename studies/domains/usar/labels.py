"""The majority's answer about each utterance, as a table that `train utterances` learns from.

Tables of labelled utterances, kept as they were uploaded.
"""

from collections import Counter, defaultdict

from models_engine import usar
from models_engine.usar.video_study.questions import MARKER_RELATED
from models_engine.usar.video_study.stimuli import Said
from studies.models import LabelTable, User
from studies.results.cohort import Cohort
from studies.results.table import Table, cell


def add_label_table(owner: User, upload: usar.Upload) -> LabelTable:
    """The same table again is the same row."""
    summary = usar.summarize_labels(upload).model_dump(mode="json")
    document = {"format_version": 1, "columns": upload.columns, "summary": summary}
    fields = {"owner": owner, "name": upload.name, "data": upload.read(), "document": document}
    return LabelTable.objects.filter(**fields).first() or LabelTable.objects.create(**fields)


def as_upload(table: LabelTable) -> usar.Upload:
    return usar.Upload(bytes(table.data), table.name, table.document["columns"])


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

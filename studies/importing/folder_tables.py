"""A folder's earlier answers and predictions. They come into use when the study is published, or scored as a draft.

They have versions of their own, so a corrected table takes effect although the design is as it was.
`Study.imported` records which are in use, and as `due` those that a job has yet to take in.
"""

import csv
import io
from typing import Any, Literal

from django.db import transaction

from models_engine.errors import InputError
from models_engine.progress import Progress, stages
from models_engine.questions import fingerprint
from models_engine.scoring import read_predictions
from studies import jobs
from studies.design.drafts import draft_of
from studies.design.problems import first_few
from studies.importing.imported_answers import placeable, store_answers
from studies.modelling.imported_people import (
    Answers,
    folder_answers,
    forget_the_replaced,
    has_earlier_answers,
    has_folder_answers,
    hash_of_name,
    intake_job,
    only_intake,
    personal_predictions,
    record_imported,
    rows_as_csv,
)
from studies.modelling.item_names import ItemNames
from studies.modelling.media import kept_table
from studies.modelling.uploaded_predictions import gathered, store_predictions
from studies.models import Job, Pool, Study, Version

Decision = Literal["keep", "leave-out"]
"""What becomes of answers or predictions that are older than their trial's stimulus or wording."""


def waiting_tables(study: Study) -> list[str]:
    """Return sentences on what publishing would do to the earlier answers and predictions that are in use."""
    if study.live is None:
        return []
    parameters, sentences, due = study.recipe["parameters"], [], study.imported.get("due")
    is_under_way = due and due["tables"] == _tables_of(parameters) and intake_job(study)
    if is_under_way and not study.has_unpublished_draft:
        return []
    has_answers = has_earlier_answers(study, parameters["responses"])
    are_new = has_answers and _are_answers_new(study, parameters)
    if due and not intake_job(study):
        sentences.append("The folder’s tables were not taken in to the end. Publishing does the rest.")
    elif _is_the_folders_pool_broken(study) and not intake_job(study):
        sentences.append("An import was cut short. Publishing goes back to the folder’s earlier answers.")
    elif are_new and not is_under_way:
        sentences.append("The folder’s earlier answers are new, and come into use when you publish.")
    if has_answers and study.has_unpublished_draft and _are_answers_the_folders(study):
        names = ItemNames.of(study, [draft_of(study)])
        may_lose = are_new or names.asked_in != ItemNames([study.live.design]).asked_in
        answers = folder_answers(study, parameters["responses"]) if may_lose else None
        if lost := answers and _count_lost(answers, names):
            sentences.append(
                f"The draft has changed or deleted items to which there are earlier answers ({lost:,}). "
                "Publishing leaves those out."
            )
    personal = personal_predictions(study, parameters["responses"])
    if (parameters["predictions"] or personal) and not is_under_way:
        in_use = study.imported.get("predictions") or _stamp(study, study.live.recipe["parameters"])
        if in_use != _stamp(study, parameters):
            sentences.append("The folder’s predictions are new, and come into use when you publish.")
    return sentences


def has_answers_to_score(study: Study) -> bool:
    """Return whether a draft's folder has answers, and no report could yet be made on them as they are now."""
    if not (study.is_draft and study.draft_id and study.recipe["parameters"].get("responses")):
        return False
    has_answers = has_earlier_answers(study, study.recipe["parameters"]["responses"])
    return has_answers and (study.has_unpublished_draft or bool(waiting_tables(study)))


def queue_folder_tables(study: Study, version: Version, wake_worker: bool) -> Job | None:
    """Queue the job that takes in the answers and predictions that the study's folder last had, if it had any."""
    parameters = study.recipe["parameters"]
    key = parameters["responses"]
    if not (key or parameters["predictions"]):
        return None
    if key and not has_folder_answers(study, key):
        raise InputError(f"Loading the folder of {study} was cut short. Load it again.")
    has_answers = has_earlier_answers(study, key)
    record_imported(
        study, due={"version": version.pk, "tables": _tables_of(parameters), "has_answers": has_answers}
    )
    return jobs.enqueue(
        "take_in",
        "Take in the earlier answers" if has_answers else "Take in the folder’s predictions",
        queue="clips",
        study=study,
        wake_worker=wake_worker,
        study_id=study.pk,
    )


def take_in(progress: Progress, study_id: int) -> None:
    """Store the folder's tables that are due.

    Its answers move on to each new version, unless others have been imported in their place.
    """
    with only_intake(progress):
        study = Study.objects.get(pk=study_id)
        version, due = study.live, study.imported.get("due")
        if not (version and due):
            return
        of_answers, of_predictions = stages(progress, 4, 1)
        _store_answers(study, version, due["tables"], of_answers)
        try:
            _store_predictions(study, version, due["tables"], of_predictions)
        except InputError as error:
            _mark_done(study, due)
            done = "ready to be scored" if study.is_draft else "published"
            raise jobs.FinalError(
                f"{study} is {done}, but without the folder’s predictions. {error}"
            ) from error
        _mark_done(study, due)


@transaction.atomic
def _mark_done(study: Study, due: dict[str, Any]) -> None:
    # A later publish has its own job.
    if study.locked().imported.get("due") == due:
        record_imported(study, due=None)


def _tables_of(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters that say which answers and predictions are to be in use."""
    named = {name: parameters[name] for name in ("responses", "predictions", "source")}
    return named | {"outdated": parameters.get("outdated", {})}


def _store_answers(study: Study, version: Version, parameters: dict[str, Any], progress: Progress) -> None:
    pool = study.visits.filter(pool=Pool.IMPORTED)
    is_behind = _are_answers_the_folders(study) and pool.exclude(version=version).exists()
    is_due = _are_answers_new(study, parameters) or is_behind or _is_the_folders_pool_broken(study)
    answers = folder_answers(study, parameters["responses"]) if is_due else None
    if answers is None:
        return
    store_answers(
        study,
        _as_decided(answers, parameters, ItemNames([version.design])),
        _source(parameters),
        progress,
        from_folder=parameters["responses"],
        outdated=_decisions(parameters, "responses"),
        folders_visits=len(answers.people),
    )
    forget_the_replaced(study)


def note_the_folders_models(study: Study) -> None:
    """Record which runs came in the folder, so that a later table can take them away. Take `only_intake` first."""
    if study.live and not {"models", "due"} & study.imported.keys():
        rows = prediction_rows(study, study.live.recipe["parameters"])
        record_imported(study, models=sorted({row["model"] for row in rows}))


def prediction_rows(study: Study, parameters: dict[str, Any]) -> list[dict[str, str]]:
    """Return the rows of the predictions that a recipe names. People are in them by their keyed hashes."""
    general = (
        kept_table(study.owner_id, parameters["predictions"]).read().decode()
        if parameters["predictions"]
        else ""
    )
    personal = personal_predictions(study, parameters["responses"])
    return [*csv.DictReader(io.StringIO(general, newline="")), *personal]


def _count_lost(answers: Answers, names: ItemNames) -> int:
    """Return how many of the answers are to items that their person's condition is not asked."""
    stated = names.conditions_meant(person.condition for person in answers.people)
    kept = sum(
        item in names.asked_in.get(stated[person.condition], names.questions)
        for person in placeable(answers, names)
        for item, _ in person.answers
    )
    return sum(len(person.answers) for person in answers.people) - kept


def _are_answers_new(study: Study, parameters: dict[str, Any]) -> bool:
    in_use = study.imported
    if in_use.get("from_folder") != parameters["responses"]:
        return True
    is_relabelled = in_use.get("source") != _source(parameters)
    is_decided_anew = in_use.get("outdated", {}) != _decisions(parameters, "responses")
    return _are_answers_the_folders(study) and (is_relabelled or is_decided_anew)


def _are_answers_the_folders(study: Study) -> bool:
    return study.imported.get("folders_visits") is not None


def _is_the_folders_pool_broken(study: Study) -> bool:
    """Return whether the folder's answers were in use, and are half replaced. It cannot mend uploaded ones."""
    return _are_answers_the_folders(study) and bool(study.imported.get("is_half_stored"))


def _source(parameters: dict[str, Any]) -> str:
    return parameters["source"] or "the study’s folder"


def _decisions(parameters: dict[str, Any], table: str) -> dict[str, Decision]:
    return parameters.get("outdated", {}).get(table, {})


def _stamp(study: Study, parameters: dict[str, Any]) -> str:
    """Return a fingerprint of the predictions that a recipe would put to use."""
    personal = personal_predictions(study, parameters["responses"])
    return fingerprint([parameters["predictions"], personal, _decisions(parameters, "predictions")])


def _as_decided(answers: Answers, parameters: dict[str, Any], names: ItemNames) -> Answers:
    """Return the answers without those that were left out, and with a note on all that are older than their item."""
    decisions = _decisions(parameters, "responses")
    people = [
        person.model_copy(
            update={
                "answers": tuple(pair for pair in person.answers if decisions.get(pair[0]) != "leave-out")
            }
        )
        for person in answers.people
    ]
    notes = list(answers.notes)
    for decision, fate in (("keep", "are counted all the same"), ("leave-out", "are left out")):
        if items := sorted({name for item, name in names.name_of.items() if decisions.get(item) == decision}):
            notes.append(
                f"The imported answers to {first_few(items)} were given to another stimulus or wording, and {fate}."
            )
    return answers.model_copy(update={"people": tuple(people), "notes": tuple(notes)})


def _store_predictions(
    study: Study, version: Version, parameters: dict[str, Any], progress: Progress
) -> None:
    if not (rows := prediction_rows(study, parameters)):
        return
    stamp, earlier = _stamp(study, parameters), set(study.imported.get("models", ()))
    is_new = study.imported.get("predictions") != stamp
    # Predictions that were uploaded in place of the folder's stay, until its table changes.
    labels = sorted({row["model"] for row in rows if is_new or row["model"] in earlier})
    asked = ItemNames(each.design for each in study.published_versions()).questions
    decisions = _decisions(parameters, "predictions")
    rows = [
        row
        for row in rows
        if row["model"] in labels and row["item"] in asked and decisions.get(row["item"]) != "leave-out"
    ]
    if any(row.get("participant") for row in rows):
        rows = _with_pseudonyms(study, rows)
    number = study.imported.get("predictions_number", 0) + is_new
    name = f"predictions.csv, version {number}" if number > 1 else "predictions.csv"
    new = gathered(study, read_predictions(rows_as_csv(rows).encode(), name)) if rows else {}
    # The folder can say nothing of items that only earlier versions have, whose participants still count.
    old_items = asked.keys() - ItemNames([version.design]).questions.keys()
    store_predictions(
        study,
        {label: new.get(label, {}) for label in labels},
        name,
        progress,
        kept_items=old_items,
        dropped=earlier - set(labels),
        facts={"predictions": stamp, "predictions_number": number, "models": labels},
    )


def _with_pseudonyms(study: Study, rows: list[dict[str, str]]) -> list[dict[str, str]]:
    pseudonyms = {"": ""}
    for pseudonym, keyed_hash in study.visits.exclude(identity=None).values_list(
        "pseudonym", "identity__keyed_hash"
    ):
        pseudonyms[keyed_hash] = pseudonyms[hash_of_name(pseudonym)] = pseudonym
    for row in rows:
        if row["participant"] not in pseudonyms:
            raise InputError(
                f"Those of {row['model']} name a participant who is neither among its answers nor in the study."
            )
    return [row | {"participant": pseudonyms[row["participant"]]} for row in rows]

"""A model that runs elsewhere: it is given the scripts, and its predictions are uploaded."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd
from django.db import transaction

from models_engine.errors import InputError, without_advice
from models_engine.progress import Progress, unwatched, within
from models_engine.questions import Question, Showing
from models_engine.questions.formats.base import DECIMAL
from models_engine.questions.formats.options import Options, SeveralOptions
from models_engine.questions.formats.weights import Weights
from models_engine.questions.typed import cell_for, option_named, typed_number
from models_engine.scoring.inputs.files import OF_PREDICTIONS, as_predictions
from models_engine.scoring.inputs.predictions import is_nearly_one
from models_engine.scoring.scales import SCALES
from models_engine.tables import fault, numbers, read_shown_table
from models_engine.tables.formulas import unguarded
from studies.document import Role, Step
from studies.modelling.imported_people import only_intake, record_imported, require_whole_pool
from studies.modelling.item_names import ItemNames
from studies.modelling.predictions import Predictions
from studies.modelling.runs import MAX_LABEL_LENGTH, check_label_is_free
from studies.modelling.showings import showings_for_models
from studies.modelling.typed_options import options_named
from studies.models import Pool, Run, Script, ScriptPass, Study
from studies.writing import delete_in_pieces, insert_rows, pieces, short_transaction, weight_of

PASS_WEIGHT = 20

ByScript = dict[tuple[str, str], Predictions]
"""A model's predictions by script name and condition. An empty name stands for all."""


def published_scripts(study: Study) -> list[Script]:
    scripts = Script.objects.filter(version__study=study, version__number__isnull=False)
    return list(scripts.select_related("version").order_by("pk"))


def scripts_as_json(study: Study) -> Iterator[str]:
    """Yield the JSON of all published scripts in pieces, since a shuffled study has one for each participant."""
    yield f'{{"format_version": 1, "study": {json.dumps(study.slug)}, "scripts": ['
    for index, script in enumerate(published_scripts(study)):
        trials, pages = [], []
        for place, showing in zip(script.places, showings_for_models(script), strict=True):
            block, step = script.version.design.at(place)
            if block.role is Role.PAGES or not (step.stimulus or step.questions):
                pages.append(showing.text)
            else:
                trials.append(_trial(step, showing) | {"pages_before": pages})
                pages = []
        document = {"script": script.name, "version": script.version.number, "trials": trials}
        yield ("," if index else "") + "\n" + json.dumps(document)
    yield "\n]}\n"


def _trial(step: Step, showing: Showing) -> dict[str, Any]:
    """Return what a model is shown of a trial. A practice trial asks it nothing."""
    return {
        "evidence": showing.evidence.for_player(),
        "questions": [
            {"item": item, "item_name": step.item_name(question), **question.model_dump(mode="json")}
            for item, question in zip(step.item_ids, showing.questions, strict=False)
        ],
        "reveal": showing.reveal and showing.reveal.for_player(),
        "text": showing.text,
        "description": showing.description,
        "stand_in": showing.stand_in and showing.stand_in.for_player(),
        "feedback": [{"prompt": question.prompt, "truth": truth} for question, truth in showing.feedback],
    }


def upload_predictions(study: Study, data: bytes, name: str, progress: Progress = unwatched) -> list[str]:
    """Add or replace a run for each model in the table, and return their labels. A fault adds nothing."""
    if study.live is None:
        raise InputError(f"Publish {study} before uploading predictions.")
    names = ItemNames.of(study, (version.design for version in study.published_versions()))
    table = with_item_ids(data, name, names)
    with only_intake(progress):
        study.refresh_from_db(fields=["imported"])
        if "participant" in table:
            require_whole_pool(study)
        by_label, facts = gathered(study, table), {}
        if of_the_folder := study.imported.get("models"):
            facts["models"] = [label for label in of_the_folder if label not in by_label]
        store_predictions(study, by_label, name, progress, facts=facts)
    return list(by_label)


def with_item_ids(data: bytes, name: str, names: ItemNames) -> pd.DataFrame:
    """Return a lab's predictions with the study's ids and conditions, and with one option or number in each row."""
    both = read_shown_table(data, name, expected=OF_PREDICTIONS)
    with without_advice():
        table = as_predictions(both.shown.assign(probability=both.values.get("probability", "")))
    table = table[table["answer"] != ""]
    if table.empty:
        raise InputError(f"{name} has no answers.")
    words = [column for column in OF_PREDICTIONS if column in table and column != "probability"]
    table = _with_condition_keys(table.assign(**{each: table[each].map(unguarded) for each in words}), names)
    cells = table.reindex(columns=["item", "question", "block", "condition", "answer"], fill_value="")
    blocks = names.blocks_meant(cells["block"])
    keys = list(cells.assign(value=both.values["answer"].map(unguarded)).itertuples(index=False, name=None))
    found: dict[tuple[str, ...], list[tuple[str, str, float]]] = {}
    for row, key in enumerate(keys):
        if key not in found:
            typed, asked, block, condition, shown, value = key
            try:
                item = names.id_of(typed, blocks[block], condition, asked)
                question = names.questions[item]
                found[key] = [
                    (item, *part) for part in _as_stored(question, cell_for(question, shown, value))
                ]
            except InputError as error:
                raise fault(table, row, str(error)) from error
    table = table.iloc[[row for row, key in enumerate(keys) for _ in found[key]]]
    items, answers, shares = zip(*(part for key in keys for part in found[key]), strict=True)
    return table.assign(item=items, answer=answers, probability=table["probability"].to_numpy() * shares)


def _with_condition_keys(table: pd.DataFrame, names: ItemNames) -> pd.DataFrame:
    """Return the table with the study's own keys in `condition`, which is empty where a row holds in all."""
    if "condition" not in table:
        return table.assign(condition="")
    typed = table["condition"].astype(object)
    keys = names.conditions_meant(typed.unique())
    # A column that names none of the study's conditions, and tells no predictions apart, only describes the items.
    if not any(keys.values()) and typed.groupby(table["item"], observed=True).nunique().max() == 1:
        return table.assign(condition="")
    unknown = (typed != "") & (typed.map(keys) == "")
    if unknown.any():
        row = unknown.to_numpy().argmax()
        cause = f"the study has no condition {typed.iloc[row]!r}. It has {', '.join(names.conditions)}."
        raise fault(table, row, cause)
    return table.assign(condition=typed.map(keys))


def _as_stored(question: Question, answer: str) -> list[tuple[str, float]]:
    """Return the value of each option that an answer names, with its share. Return any other answer as it is."""
    answer_format = question.format
    if not isinstance(answer_format, Options) or answer in answer_format.values:
        return [(answer, 1)]
    with suppress(InputError):
        if isinstance(answer_format, Weights):
            parts = (
                f"{value}={typed_number(weight)}" for value, weight in options_named(answer, answer_format)
            )
            return list(answer_format.weights(answer_format.clean("|".join(parts))).items())
        if isinstance(answer_format, SeveralOptions):
            ticked = options_named(answer, answer_format)
            return [(value, 1) for value, _ in ticked] or [(answer_format.values[0], 0)]
        if not DECIMAL.fullmatch(answer):
            return [(option_named(answer, answer_format).value, 1)]
    return [(answer, 1)]


def check_against(table: pd.DataFrame, names: ItemNames) -> None:
    """Check a table of predictions as far as is possible before the study has scripts and participants."""
    for _, part in table.groupby(
        [column for column in ("model", "participant", "script") if column in table]
    ):
        _gather(part.assign(script=""), {"": names.questions}, names)


def gathered(study: Study, table: pd.DataFrame) -> dict[str, ByScript]:
    """Return a table's predictions by label, once they are checked against the study's scripts and participants."""
    asked = {
        script.name: {item: question for step in script.steps() for item, question in step.items()}
        for script in published_scripts(study)
    }
    asked[""] = {item: question for of_script in asked.values() for item, question in of_script.items()}
    names = ItemNames.of(study, (version.design for version in study.published_versions()))
    return _gather(_yoked_to_scripts(_with_condition_keys(table, names), study), asked, names)


def store_predictions(
    study: Study,
    by_label: dict[str, ByScript],
    name: str,
    progress: Progress,
    *,
    facts: dict[str, Any],
    kept_items: Collection[str] = (),
    dropped: Collection[str] = (),
) -> None:
    """Make a run of each label, in place of any that was uploaded. It keeps that one's predictions for `kept_items`.

    Take `only_intake` first. The new runs are stored out of sight. One transaction then brings them all into use,
    takes away the `dropped` labels' runs, and records the `facts` in `Study.imported`.
    """
    scripts = {script.name: script for script in published_scripts(study)}
    uploaded = Run.objects.filter(version__study=study, model="")
    _delete_unused_runs(study)
    try:
        new = []
        for done, (label, by_script) in enumerate(by_label.items()):
            replaced = uploaded.filter(label=label)
            if not replaced.exists():
                check_label_is_free(study, label)
            passes = ScriptPass.objects.filter(run__in=replaced) if kept_items else ScriptPass.objects.none()
            for script, condition, document in passes.values_list("script__name", "condition", "document"):
                if kept := {
                    item: each for item, each in document["predictions"].items() if item in kept_items
                }:
                    by_script[script or "", condition] = kept | by_script.get((script or "", condition), {})
            for version in study.published_versions():
                run = Run(version=version, label=label, parameters={"file": name}, is_in_use=False)
                _store_run(run, by_script, scripts, within(progress, done, len(by_label)))
                new.append(run.pk)
        with transaction.atomic():
            record_imported(study, **facts)
            uploaded.filter(label__in=[*by_label, *dropped]).update(is_in_use=False)
            for label in by_label:
                check_label_is_free(study, label)
            Run.with_unused.filter(pk__in=new).update(is_in_use=True)
    finally:
        _delete_unused_runs(study)


def _store_run(run: Run, by_script: ByScript, scripts: dict[str, Script], progress: Progress) -> None:
    rows = (
        (
            scripts[script].pk if script else None,
            condition,
            json.dumps({"format_version": 1, "predictions": predictions}),
        )
        for (script, condition), predictions in by_script.items()
        if not script or scripts[script].version_id == run.version_id
    )
    with short_transaction():
        run.save()
    done = 0
    for piece in pieces(rows, lambda row: weight_of(row[2])):
        progress(done, len(by_script))
        with short_transaction():
            insert_rows(ScriptPass(run=run), ["script", "condition", "document"], piece)
        done += len(piece)


def _delete_unused_runs(study: Study) -> None:
    unused = Run.with_unused.filter(version__study=study, is_in_use=False)
    delete_in_pieces(ScriptPass.objects.filter(run__in=unused), weight=PASS_WEIGHT)
    delete_in_pieces(unused)


def _yoked_to_scripts(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Return the table with each participant's script and condition filled in, and without repeated rows.

    People of one script and condition were shown the same, so a model must say the same for them all.
    """
    table = table.assign(**{column: table.get(column, "") for column in ("participant", "script")})
    table = table.astype(
        dict.fromkeys(("model", "item", "answer", "participant", "script", "condition"), object)
    )

    def of_participants(field: str) -> pd.Series:
        named = study.visits.filter(pool=Pool.IMPORTED).exclude(identity__platform_id="")
        imported = dict(named.values_list("identity__platform_id", field))
        return table["participant"].map(imported | dict(study.visits.values_list("pseudonym", field)))

    theirs = of_participants("script__name")
    unknown = (table["participant"] != "") & theirs.isna()
    if unknown.any():
        row = unknown.to_numpy().argmax()
        raise fault(table, row, f"{study} has no participant {table['participant'].iloc[row]!r}.")
    table["script"] = table["script"].mask(theirs.notna(), theirs.astype(object))
    table["condition"] = table["condition"].mask(theirs.notna(), of_participants("condition").astype(object))
    key = ["model", "script", "condition", "item"]
    distinct = table.drop_duplicates([*key, "answer", "probability"])
    copies = table.groupby([*key, "answer", "probability"])["item"].transform("size")
    differs = copies != table.groupby(key)["participant"].transform("nunique")
    if differs.any():
        cause = "people who were shown the same script have different predictions for this item."
        raise fault(table, differs.to_numpy().argmax(), cause)
    return distinct


def _gather(
    table: pd.DataFrame, asked: dict[str, dict[str, Question]], names: ItemNames
) -> dict[str, ByScript]:
    """Return the table's predictions by label. `asked` has each script's items."""
    rows_of: dict[tuple[str, str, str, str], list[int]] = defaultdict(list)
    keys = table[["model", "script", "condition", "item"]].itertuples(index=False)
    for row, (label, script, condition, item) in enumerate(keys):
        if len(label) > MAX_LABEL_LENGTH:
            raise fault(table, row, f"a model's name may have {MAX_LABEL_LENGTH} characters at most.")
        if script not in asked:
            raise fault(table, row, f"the study has no script {script!r}.")
        if item not in asked[script]:
            raise fault(table, row, f"{f'script {script}' if script else 'the task'} has no item {item!r}.")
        rows_of[label, script, condition, item].append(row)

    cells = list(zip(table["answer"], numbers(table, "answer"), table["probability"], strict=True))
    by_label: dict[str, ByScript] = defaultdict(lambda: defaultdict(dict))
    for (label, script, condition, item), rows in rows_of.items():
        try:
            by_label[label][script, condition][item] = _prediction(
                asked[script][item], [cells[row] for row in rows]
            )
        except InputError as error:
            raise fault(
                table, rows[0], f"the prediction for item {names.name_of[item]!r} {error}."
            ) from error
    return by_label


def _prediction(question: Question, rows: list[tuple[str, float, float]]) -> dict[str, float] | float:
    """Return one item's prediction, given each row's answer, that answer as a number, and its probability."""
    answer_format, total = question.format, sum(probability for _, _, probability in rows)
    scale = SCALES.get(answer_format.scored_as)
    if scale and scale.sums_to_one and not is_nearly_one(total, len(rows)):
        raise InputError(f"has probabilities that sum to {total:.6g}, not 1")
    divisor = total if scale and scale.sums_to_one else 1
    options = answer_format.values if isinstance(answer_format, Options) else ()
    if all(answer in options for answer, _, _ in rows):
        shares: dict[str, float] = defaultdict(float)
        for answer, _, share in rows:
            shares[answer] += share / divisor
        return answer_format.check_prediction(shares)
    with suppress(InputError):
        return answer_format.check_prediction(sum(number * share for _, number, share in rows) / (total or 1))
    wrong = next(answer for answer, _, _ in rows if answer not in options)
    if options:
        raise InputError(f"names {wrong!r}, which is not an option ({', '.join(options)})")
    raise InputError(f"is {wrong!r}, which cannot be scored as an answer to it")

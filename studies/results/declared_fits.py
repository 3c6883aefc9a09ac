"""Fitting those of a study's runs whose models declare their parameters."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

from models_engine import catalog
from models_engine.errors import InputError
from models_engine.fitting.cells import Participant
from models_engine.fitting.declared.answers import FITTED_SCALES, Answer, Asked
from models_engine.fitting.result import FitOptions, ObserverFit
from models_engine.questions import Prediction, Showing, fingerprint
from studies import jobs
from studies.modelling.predictions import ask, still_to_ask
from studies.modelling.run_parameters import engine_parameters
from studies.modelling.runs import learns
from studies.modelling.showings import Context, contexts_in
from studies.models import Run, Script, Study

HeldOut = list[dict[str, Prediction]]
"""For each script, by item."""


def runs_to_fit(study: Study) -> list[Run]:
    runs = study.live.runs.exclude(model="").order_by("pk") if study.live else ()
    return [run for run in runs if _ranges(run)]


def run_fingerprint(run: Run) -> str:
    return fingerprint([run.model, catalog.observer_version(run.model), run.seed, run.parameters])[:16]


def fit_run(
    run: Run,
    scripts: Sequence[Script],
    people: Sequence[Participant],
    conditions: Sequence[tuple[str, str]],
    options: FitOptions,
    progress: jobs.Progress,
) -> tuple[ObserverFit, HeldOut]:
    """`conditions` has each person's condition and introduction."""
    from models_engine.fitting.declared.analysis import fit_observer

    questions = Questions(run, scripts)
    fields, parameters = catalog.observer_class(run.model).Parameters.model_fields, engine_parameters(run)
    if unknown := set(_ranges(run)) - set(fields):
        raise InputError(f"Its fitted_parameters name {min(unknown)}, which is not among its Parameters.")
    reached = [0, 1]

    def watch(done: int, total: int) -> None:
        reached[:] = done, total
        progress(done, total)

    def predict_all(values: dict[str, Any]) -> list[Prediction | None]:
        typed = {
            name: round(value) if fields[name].annotation is int else value for name, value in values.items()
        }
        return [
            prediction
            for showings in questions.requests
            for prediction in ask(run, parameters | typed, showings, lambda: progress(*reached))
        ]

    given = [
        (person, number, text)
        for person, participant in enumerate(people)
        for item, number in questions.numbers[participant.script].items()
        if (text := participant.answers.get(item))
    ]
    as_run = predict_all({})
    used = sorted(
        number
        for number in {number for _, number, _ in given}
        if as_run[number] is not None and questions.asked[number].question.format.scored_as in FITTED_SCALES
    )
    place = {number: index for index, number in enumerate(used)}
    fit, held_out = fit_observer(
        lambda values: list(map(predict_all(values).__getitem__, used)),
        _ranges(run),
        [questions.asked[number] for number in used],
        [
            Answer(person, place[number], text, conditions[person])
            for person, number, text in given
            if number in place
        ],
        options,
        watch,
    )
    return fit.model_copy(update={"model": run.model, "label": run.label, "run": run_fingerprint(run)}), [
        {item: held_out[place[number]] for item, number in numbers.items() if number in place}
        for numbers in questions.numbers
    ]


class Questions:
    """All that a model must be asked to cover the scripts. One that does not learn is asked each item once."""

    def __init__(self, run: Run, scripts: Sequence[Script]) -> None:
        self.requests: list[list[Showing]] = []
        self.asked: list[Asked] = []
        """One for each question of the requests."""
        self.numbers: list[dict[str, int]] = []
        """For each script, the place in `asked` of each item's first showing."""
        known: dict[Hashable, dict[Context, int]] = {}
        for script in scripts:
            contexts, places = (
                contexts_in(script),
                known.setdefault(script if learns(run) else script.version_id, {}),
            )
            new, showings = still_to_ask(script, contexts, places.keys())
            self.requests += [showings] * bool(new)
            for context in new:
                places.setdefault(context, len(self.asked))
                self.asked.append(_asked(script, context))
            self.numbers.append({each[0]: places[each] for of_step in contexts[::-1] for each in of_step})


def _asked(script: Script, context: Context) -> Asked:
    item, screens = context
    block, step = script.version.design.at(screens[-1])
    return Asked(
        block.key, step.cluster[0] or step.item_ids[0], item, step.questions[step.item_ids.index(item)]
    )


def _ranges(run: Run) -> dict[str, tuple[float, float]]:
    """A parameter that the run has changed stays as it is, so that a lesion survives the fit."""
    with suppress(InputError):
        observer = catalog.observer_class(run.model)
        fields = observer.Parameters.model_fields
        return {
            name: ends
            for name, ends in observer.fitted_parameters.items()
            if name not in fields
            or fields[name].is_required()
            or run.parameters.get(name) == fields[name].default
        }
    return {}

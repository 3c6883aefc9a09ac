"""Predictions as a table: one row for each option of each item."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

from models_engine.questions.formats.options import Options
from studies.design.across_versions import published_steps
from studies.modelling.predictions import stored_predictions
from studies.models import Run, Script
from studies.results import fitting
from studies.results.cohort import Cohort
from studies.results.columns import PREDICTION_COLUMNS
from studies.results.fitted_models import fitted_families, held_out_rows
from studies.results.table import Table, cell


def script_rows(script: Script, runs: Sequence[Run], condition: str = "") -> Iterator[tuple[str, ...]]:
    """Yield what the runs predicted for people of this condition who saw the script.

    A row holds the model, the item, one answer, its probability and the script.
    """
    steps = script.steps()
    for label, predictions in stored_predictions(script, runs, condition).items():
        for step in steps:
            for item, question in step.items():
                prediction = predictions.get(item)
                if isinstance(prediction, dict) and isinstance(question.format, Options):
                    for option in question.format.values:
                        yield label, item, option, repr(float(prediction.get(option, 0))), script.name
                elif prediction is not None:
                    yield label, item, repr(prediction), "1.0", script.name


def predictions_table(cohort: Cohort) -> Table:
    """Return, for each participant, the predictions for the script that they saw, and those of a current fit."""
    runs = list(Run.objects.filter(version__study=cohort.study))

    @lru_cache(maxsize=64)
    def rows_of(script: Script, condition: str) -> list[tuple[str, ...]]:
        return list(script_rows(script, runs, condition))

    yoked = (
        (*row, visit.pseudonym)
        for batch in cohort.batches()
        for visit in batch
        for row in rows_of(visit.script, visit.condition)
    )
    fit = fitting.stored_fit(cohort)
    rows = chain(yoked, held_out_rows(fit) if fit and fitting.is_current(fit) else ())
    names = {
        item: step.item_name(asked) for step in published_steps(cohort.study) for item, asked in step.items()
    }
    families = fitted_families(fit) if fit else {}
    return Table(
        list(PREDICTION_COLUMNS),
        ((*row, cell(cohort.simulated), names[row[1]], families.get(row[0], "")) for row in rows),
    )

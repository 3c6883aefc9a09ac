"""How a fit enters the report and the exports: by its held-out predictions, and only while it is current."""

import json
from collections.abc import Iterator

from django.db.models import F

from models_engine import catalog
from models_engine.scoring import RunInfo
from studies.models import Run
from studies.models.analysis import StoredFit
from studies.results.cohort import BATCH, Cohort
from studies.results.fitting import read_fit
from studies.results.imported_tables import nobody_in

OUTGROWN = (
    "The fitted models are not scored, as the participants who count have changed since the fit. Fit again."
)
OUTDATED = (
    "The fitted models are not scored, as the way of holding scenarios out has been corrected. Fit again."
)


def held_out_rows(stored: StoredFit) -> Iterator[tuple[str, ...]]:
    """Model, item, answer, probability, script and participant."""
    labels, last, seen = _labels(stored), 0, set()
    has_people = nobody_in(Cohort(stored.study, stored.simulated, stored.imported)) is None
    passes = stored.passes.order_by("pk").values_list(
        "pk", "document", "visit__script__name", "visit__pseudonym"
    )
    while batch := list(passes.filter(pk__gt=last)[:BATCH]):
        for _, document, script, pseudonym in batch:
            if (whom := (script, pseudonym * has_people)) in seen:
                continue
            seen.add(whom)
            for model, by_item in json.loads(document)["predictions"].items():
                for item, given in by_item.items():
                    for answer, share in given.items() if isinstance(given, dict) else [(repr(given), 1.0)]:
                        yield labels[model], item, answer, repr(share), *whom
        last = batch[-1][0]


def fitted_runs(stored: StoredFit) -> dict[str, RunInfo]:
    fit, labels = read_fit(stored), _labels(stored)
    who = "simulated participants" if fit.simulated else "participants"
    return {
        labels[model]: RunInfo(
            model=own.model if (own := fit.observers.get(model)) else model,
            parameters={
                name: round(found.value, 3) if found.identified else "not identified"
                for name, found in fitted.parameters.items()
            },
            seed=fit.options.seed,
            code_version=stored.code_version,
            blind=not own or own.model in catalog.OBSERVERS,
            note=f"Fitted to these {who}, and scored with "
            + ("the scenario held out" if own else "both the person and the trial held out"),
        )
        for model, fitted in fit.models.items()
    }


def fitted_families(stored: StoredFit) -> dict[str, str]:
    """For each fitted model's label, that of the run which it came from."""
    fit, labels = read_fit(stored), _labels(stored)
    runs = Run.objects.filter(version__study=stored.study_id)
    # The gridworld's models are fitted from their defaults, which the run with the model's own name has.
    plain = runs.filter(label=F("model"), model__in=list(fit.gridworld_models)).values_list(
        "label", flat=True
    )
    return {labels[model]: model for model in plain} | {
        labels[name]: own.label for name, own in fit.observers.items()
    }


def _labels(stored: StoredFit) -> dict[str, str]:
    """A run that has the label already keeps it."""
    taken = set(Run.objects.filter(version__study=stored.study_id).values_list("label", flat=True))
    labels = {model: f"{model}-fitted" for model in read_fit(stored).models}
    for model in labels:
        while labels[model] in taken:
            labels[model] += "-again"
    return labels

"""How a fit enters the report and the exports: by its held-out predictions, and only while it is current."""

import json
from collections.abc import Iterator

from models_engine import catalog
from models_engine.scoring import RunInfo
from studies.models import Pool, Run
from studies.models.analysis import StoredFit
from studies.results.cohort import BATCH, Cohort
from studies.results.fitting import read_fit
from studies.results.imported_tables import nobody_in

OUTGROWN = "The fitted models are not scored, as the fit is out of date. Fit again."


def held_out_rows(stored: StoredFit) -> Iterator[tuple[str, ...]]:
    """Yield the held-out predictions as rows of model, item, answer, probability, script and participant."""
    labels, last, seen = _labels(stored), 0, set()
    has_people = nobody_in(Cohort(stored.study, Pool(stored.pool))) is None
    passes = stored.passes.order_by("pk").values_list(
        "pk", "document", "visit__script__name", "visit__pseudonym"
    )
    while batch := list(passes.filter(pk__gt=last)[:BATCH]):
        for _, document, script, pseudonym in batch:
            whom = script, pseudonym if has_people else ""
            if whom in seen:
                continue
            seen.add(whom)
            for model, by_item in json.loads(document)["predictions"].items():
                for item, given in by_item.items():
                    shares = given if isinstance(given, dict) else {repr(given): 1.0}
                    for answer, share in shares.items():
                        yield labels[model], item, answer, repr(share), *whom
        last = batch[-1][0]


def fitted_runs(stored: StoredFit) -> dict[str, RunInfo]:
    fit, labels = read_fit(stored), _labels(stored)
    who = "simulated participants" if fit.simulated else "participants"
    return {
        labels[model]: RunInfo(
            model=fitted.model,
            parameters={
                name: round(found.value, 3) if found.identified else "not identified"
                for name, found in fitted.parameters.items()
            },
            seed=fit.options.seed,
            code_version=stored.code_version,
            blind=fitted.model in catalog.OBSERVERS,
            note=f"Fitted to these {who}, and scored with "
            + (
                "both the person and the scenario held out"
                if fitted.holds_out_people
                else "the scenario held out"
            ),
        )
        for model, fitted in fit.models.items()
    }


def fitted_families(stored: StoredFit) -> dict[str, str]:
    """Return, by each fitted model's label, the label of the run that it came from."""
    labels = _labels(stored)
    return {labels[name]: fitted.label for name, fitted in read_fit(stored).models.items()}


def _labels(stored: StoredFit) -> dict[str, str]:
    """Return the report's label for each fitted model. It is never one that a run already has."""
    taken = set(Run.objects.filter(version__study=stored.study_id).values_list("label", flat=True))
    labels = {model: f"{model}-fitted" for model in read_fit(stored).models}
    for model in labels:
        while labels[model] in taken:
            labels[model] += "-again"
    return labels

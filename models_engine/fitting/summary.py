"""A fit in words and tables."""

from typing import Any

from models_engine.fitting.result import Closeness, Fit, Parameter
from models_engine.scoring.presentation.wording import count, listed, spaced
from models_engine.scoring.results import group_title
from models_engine.text_table import TextTable

SIMULATED = "These participants are simulated. Nothing in this fit is evidence about people."
OUTDATED = (
    "The held-out figures of this fit may be too low, by a fault that has since been corrected. Fit again."
)
MOSTLY_GUESSING = 0.5


def findings(fit: Fit) -> list[str]:
    kind = "simulated participant" if fit.simulated else "participant"
    sentences = [SIMULATED] * fit.simulated + [f"These answers were imported from {fit.source}."] * bool(
        fit.source
    )
    if fit.is_outdated:
        sentences.append(OUTDATED)
    if fit.gridworld_models:
        trials = count(fit.stimuli, "gridworld trial")
        sentences.append(
            f"Fitted to {count(fit.responses, 'answer')} from {count(fit.participants, kind)}, on {trials}."
        )
    for model, own in fit.observers.items():
        who = f" from {count(own.participants, kind)}" * bool(fit.participants)
        sentences.append(
            f"{model} was fitted to {count(own.responses, 'answer')}{who}, in {own.clusters} scenarios."
        )
        sentences += [
            f"On scenarios that it was not fitted to, its {spaced(each.measure)} for {spaced(each.question)} is "
            f"{_held_out(each)}."
            for each in own.groups
            if each.held_out is not None
        ]
        if unused := [spaced(name) for name in own.without_effect]:
            sentences.append(f"These questions do not depend on its {listed(unused, 'or')}.")
    for model, fitted in fit.models.items():
        if unknown := [spaced(name) for name, found in fitted.parameters.items() if not found.identified]:
            sentences.append(f"These data cannot identify the {listed(unknown, 'or')} of {model}.")
        if (lapse := fitted.parameters.get("lapse")) and lapse.value > MOSTLY_GUESSING:
            sentences.append(f"At its best, {model} puts {lapse.value:.0%} of the answers down to guessing.")
    return sentences + fit.notes


def tables(fit: Fit) -> list[TextTable]:
    label, has_seeds = fit.label and f", {fit.label}", bool(fit.gridworld_models)
    estimates = TextTable(
        f"Parameters{label}",
        ("Model", "Parameter", "Estimate", "95% interval", *["SD between seeds"] * has_seeds, "Note"),
        tuple(
            (model, spaced(name), *_cells(found), *[f"{found.simulation_sd:.3f}"] * has_seeds, found.note)
            for model, fitted in fit.models.items()
            for name, found in fitted.parameters.items()
        ),
        "The intervals allow for other people, other trials and the noise of the simulation."
        if has_seeds
        else f"The intervals allow for other scenarios{' and other people' * bool(fit.participants)}.",
    )
    closeness = TextTable(
        f"Closeness to the answers{label}",
        ("Model", "Log-likelihood", "SD between seeds", "Log loss, as fitted", "Log loss, held out"),
        tuple(
            (
                model,
                f"{fitted.log_likelihood:,.1f}",
                f"{fitted.log_likelihood_sd:.1f}",
                f"{fitted.log_loss:.3f}",
                f"{fitted.held_out_log_loss:.3f}",
            )
            for model, fitted in fit.gridworld_models.items()
        ),
        "Held out, each answer is predicted by a fit that saw neither its person nor its trial. These figures "
        "name no winner: the report ranks those predictions, calibrated as every model is, and with intervals.",
    )
    by_question = TextTable(
        f"Closeness on each question{label}",
        ("Model", "Question", "Measure", "As run", "As fitted", "Held out"),
        tuple(
            (
                *(model, group_title(each.block, each.question, each.range), spaced(each.measure)),
                *(_figure(each.as_run), _figure(each.as_fitted), _held_out(each)),
            )
            for model, fitted in fit.observers.items()
            for each in fitted.groups
        ),
        "As fitted flatters. Held out, each scenario is predicted by a fit to others, and the 95% interval is "
        "over scenarios. The report ranks those predictions against the other models.",
    )
    return [table for table in (estimates, closeness, by_question) if table.rows]


def as_json(fit: Fit) -> dict[str, Any]:
    document = fit.model_dump(mode="json")
    return {
        "findings": findings(fit),
        "parameters": next(iter(document["models"].values()))["parameters"],
        **document,
    }


def _cells(found: Parameter) -> tuple[str, ...]:
    return f"{found.value:.2f}" + (
        "" if found.identified else ", not identified"
    ), f"{found.low:.2f} to {found.high:.2f}"


def _held_out(closeness: Closeness) -> str:
    interval = f" ({_figure(closeness.low)} to {_figure(closeness.high)})" * (closeness.low is not None)
    return _figure(closeness.held_out) + interval


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"

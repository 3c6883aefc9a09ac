"""A fit in words and tables."""

from typing import Any

from models_engine.fitting.result import Closeness, Fit, ModelFit
from models_engine.scoring.presentation.wording import count, listed, spaced
from models_engine.scoring.results import group_title
from models_engine.text_table import TextTable

SIMULATED = "These participants are simulated. Nothing in this fit is evidence about people."
MOSTLY_GUESSING = 0.5


def findings(fit: Fit) -> list[str]:
    sentences = []
    if fit.simulated:
        sentences.append(SIMULATED)
    if fit.source:
        sentences.append(f"These answers were imported from {fit.source}.")
    sentences += fit.notes
    for label, fitted in fit.models.items():
        sentences += _about_model(fit, label, fitted)
    return sentences


def _about_model(fit: Fit, label: str, fitted: ModelFit) -> list[str]:
    kind = "simulated participant" if fit.simulated else "participant"
    who = f" from {count(fitted.participants, kind)}" if fit.participants else ""
    sentences = [
        f"{label} was fitted to {count(fitted.responses, 'answer')}{who}, in {fitted.clusters} scenarios."
    ]
    has_blocks = len({group.block for group in fitted.groups}) > 1
    for group in fitted.groups:
        if group.held_out is not None:
            where = f" in block {group.block}" if has_blocks else ""
            sentences.append(
                f"On scenarios that it was not fitted to, its {spaced(group.measure)} for "
                f"{spaced(group.question)}{where} is {_held_out(group)}."
            )
    if fitted.without_effect:
        unused = [spaced(name) for name in fitted.without_effect]
        sentences.append(f"These questions do not depend on its {listed(unused, 'or')}.")
    unknown = [spaced(name) for name, found in fitted.parameters.items() if not found.identified]
    if unknown:
        sentences.append(f"These data cannot identify the {listed(unknown, 'or')} of {label}.")
    lapse = fitted.parameters.get("lapse")
    if lapse and lapse.value > MOSTLY_GUESSING:
        sentences.append(f"At its best, {label} puts {lapse.value:.0%} of the answers down to guessing.")
    return sentences


def tables(fit: Fit) -> list[TextTable]:
    return [table for table in (_estimates(fit), _over_all_choices(fit), _by_question(fit)) if table.rows]


def _estimates(fit: Fit) -> TextTable:
    has_seeds = any(fitted.simulates for fitted in fit.models.values())
    header = ["Model", "Parameter", "Estimate", "95% interval"]
    allowed_for = ["other scenarios"]
    if fit.participants:
        allowed_for.append("other people")
    if has_seeds:
        header.append("SD between seeds")
        allowed_for.append("the noise of the simulation")
    rows = []
    for label, fitted in fit.models.items():
        for name, found in fitted.parameters.items():
            estimate = f"{found.value:.2f}" if found.identified else f"{found.value:.2f}, not identified"
            row = [label, spaced(name), estimate, f"{found.low:.2f} to {found.high:.2f}"]
            if has_seeds:
                row.append(f"{found.simulation_sd:.3f}")
            rows.append((*row, found.note))
    note = f"The intervals allow for {listed(allowed_for, 'and')}."
    return TextTable(_title("Parameters", fit), (*header, "Note"), tuple(rows), note)


def _over_all_choices(fit: Fit) -> TextTable:
    rows = tuple(
        (
            label,
            f"{fitted.log_likelihood:,.1f}",
            f"{fitted.log_likelihood_sd:.1f}",
            _figure(fitted.log_loss),
            _figure(fitted.held_out_log_loss),
        )
        for label, fitted in fit.models.items()
        if fitted.log_likelihood is not None
    )
    return TextTable(
        _title("Closeness to the answers", fit),
        ("Model", "Log-likelihood", "SD between seeds", "Log loss, as fitted", "Log loss, held out"),
        rows,
        "These figures name no winner. The report ranks the held-out predictions, calibrated as every model is, "
        "and with intervals.",
    )


def _by_question(fit: Fit) -> TextTable:
    rows = tuple(
        (
            label,
            group_title(group.block, group.question, group.range),
            spaced(group.measure),
            _figure(group.as_run),
            _figure(group.as_fitted),
            _held_out(group),
        )
        for label, fitted in fit.models.items()
        for group in fitted.groups
    )
    return TextTable(
        _title("Closeness on each question", fit),
        ("Model", "Question", "Measure", "As run", "As fitted", "Held out"),
        rows,
        "As fitted flatters. Held out, each scenario is predicted by a fit to others, and the 95% interval is "
        "over scenarios. The report ranks those predictions against the other models.",
    )


def as_json(fit: Fit) -> dict[str, Any]:
    """Return the whole fit, with its findings. `parameters` repeats those of the first model."""
    document = fit.model_dump(mode="json")
    first = next(iter(document["models"].values()))
    return {"findings": findings(fit), "parameters": first["parameters"], **document}


def _title(title: str, fit: Fit) -> str:
    return f"{title}, {fit.label}" if fit.label else title


def _held_out(closeness: Closeness) -> str:
    if closeness.low is None:
        return _figure(closeness.held_out)
    return f"{_figure(closeness.held_out)} ({_figure(closeness.low)} to {_figure(closeness.high)})"


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:.3f}"

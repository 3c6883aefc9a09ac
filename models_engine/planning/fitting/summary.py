"""A fit in words and tables."""

from typing import Any

from models_engine.planning.fitting.result import Fit, Parameter
from models_engine.scoring.presentation.wording import count, listed, spaced
from models_engine.text_table import TextTable

SIMULATED = "These participants are simulated. Nothing in this fit is evidence about people."
MOSTLY_GUESSING = 0.5


def findings(fit: Fit) -> list[str]:
    who = count(fit.participants, "simulated participant" if fit.simulated else "participant")
    sentences = [
        *([SIMULATED] if fit.simulated else []),
        f"Fitted to {count(fit.responses, 'answer')} from {who}, on {count(fit.stimuli, 'gridworld trial')}.",
    ]
    for model, fitted in fit.models.items():
        if unknown := [spaced(name) for name, found in fitted.parameters.items() if not found.identified]:
            sentences.append(f"These data cannot identify the {listed(unknown, 'or')} of {model}.")
        if (lapse := fitted.parameters["lapse"].value) > MOSTLY_GUESSING:
            sentences.append(f"At its best, {model} puts {lapse:.0%} of the answers down to guessing.")
    return sentences


def tables(fit: Fit) -> list[TextTable]:
    label = ", simulated" if fit.simulated else ""
    estimates = TextTable(
        f"Parameters{label}",
        ("Model", "Parameter", "Estimate", "95% interval", "SD between seeds", "Note"),
        tuple(
            (model, spaced(name), *_cells(found))
            for model, fitted in fit.models.items()
            for name, found in fitted.parameters.items()
        ),
        "The intervals allow for other people, other trials and the noise of the simulation.",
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
            for model, fitted in fit.models.items()
        ),
        "Held out, each answer is predicted by a fit that saw neither its person nor its trial. These figures "
        "name no winner: the report ranks those predictions, calibrated as every model is, and with intervals.",
    )
    return [estimates, closeness]


def as_json(fit: Fit) -> dict[str, Any]:
    document = fit.model_dump(mode="json")
    return {"findings": findings(fit), "parameters": document["models"]["ibl"]["parameters"], **document}


def _cells(found: Parameter) -> tuple[str, ...]:
    value = f"{found.value:.2f}" + ("" if found.identified else ", not identified")
    return value, f"{found.low:.2f} to {found.high:.2f}", f"{found.simulation_sd:.3f}", found.note

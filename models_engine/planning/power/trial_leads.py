"""What each trial contributes to telling two models apart."""

from itertools import product

import numpy as np

from models_engine.planning.power.layout import Layout, Rows
from models_engine.planning.power.result import TrialLead
from models_engine.questions import Choice
from models_engine.scoring.scales.nominal.calibration import Calibrator


def trial_leads(layout: Layout, lapse: float) -> list[TrialLead]:
    """For the first script that has the block, in its order."""
    rows = next(rows for rows in layout.scripts if rows.places)
    people = (1 - lapse) * rows.models + lapse * rows.guesses
    leads = np.array(
        [_leads(rows, answers, side) for side, answers in enumerate(people)]
    )  # [true model, question]
    in_block = [step for step, shown in enumerate(rows.script) if shown.block == layout.block]
    found = []
    for step in sorted({step for step, _ in rows.places}):
        _, trial, showing = rows.script[step]
        asked = {row: trial.questions[number] for row, (at, number) in enumerate(rows.places) if at == step}
        predictions = {
            question.name: [
                dict(zip(question.format.values, model[row].tolist(), strict=False)) for model in rows.models
            ]
            for row, question in asked.items()
            if isinstance(question.format, Choice)
        }
        evidence = showing.evidence
        found.append(
            TrialLead(
                number=in_block.index(step) + 1,
                leads=leads[:, list(asked)].sum(1).tolist(),
                predictions=predictions,
                episode=evidence if evidence.kind == "gridworld" else None,
            )
        )
    return found


def _leads(rows: Rows, people: np.ndarray, side: int) -> np.ndarray:
    """[question] the other model's expected loss less this side's, with both calibrated to endless people."""
    losses = np.zeros(rows.models.shape)
    for key, model in product(np.unique(rows.keys), range(2)):
        of_key = rows.keys == key
        calibrator = Calibrator.of_every_answer(rows.models[model, of_key], rows.options[of_key])
        losses[model, of_key] = calibrator.best_losses(people[of_key].ravel()).reshape(people[of_key].shape)
    return (people * (losses[1 - side] - losses[side])).sum(-1)

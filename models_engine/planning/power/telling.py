"""What each trial contributes to telling two models apart."""

import numpy as np

from models_engine.gridworld.episode import Episode
from models_engine.planning.power.layout import Layout
from models_engine.planning.power.result import TrialLead
from models_engine.questions import Choice
from models_engine.scoring.measures.paired import log_loss


def trial_leads(layout: Layout, lapse: float) -> list[TrialLead]:
    """For the first script that has the block, in its order."""
    rows = next(rows for rows in layout.scripts if rows.places)
    options = rows.options[:, None]
    people = (1 - lapse) * rows.models + lapse * (np.arange(rows.models.shape[-1]) < options) / options
    losses = log_loss(rows.models, options)
    leads = (people * (losses[::-1] - losses)).sum(-1)  # [true model, question]
    in_block = [step for step, shown in enumerate(rows.script) if shown.block == layout.block]
    found = []
    for step in sorted({step for step, _ in rows.places}):
        _, trial, showing = rows.script[step]
        own = {row: trial.questions[number] for row, (at, number) in enumerate(rows.places) if at == step}
        predictions = {
            question.name: [
                dict(zip(question.format.values, model[row].tolist(), strict=False)) for model in rows.models
            ]
            for row, question in own.items()
            if isinstance(question.format, Choice)
        }
        evidence = showing.evidence
        found.append(
            TrialLead(
                number=in_block.index(step) + 1,
                leads=leads[:, list(own)].sum(1).tolist(),
                predictions=predictions,
                episode=evidence if isinstance(evidence, Episode) else None,
            )
        )
    return found

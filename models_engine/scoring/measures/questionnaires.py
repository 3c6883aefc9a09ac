"""Questionnaire scores: one point for each right answer."""

import numpy as np
import pandas as pd

from models_engine.scoring.measures.classical import mean_with_interval
from models_engine.scoring.results import Questionnaire


def scale_scores(answers: pd.DataFrame) -> dict[str, pd.Series]:
    """Each scale's scores by person. A block with no right answers is no scale."""
    marked = answers.dropna(subset="mark")
    return {name: rows.groupby("person")["mark"].sum() for name, rows in marked.groupby("scale", sort=False)}


def describe_scales(answers: pd.DataFrame) -> list[Questionnaire]:
    scales = []
    for name, scores in scale_scores(answers).items():
        rows = answers[answers["scale"] == name].groupby("person")
        questions = int(rows["mark"].count().max())
        errors = rows["error_deg"].mean().dropna().to_numpy()
        scales.append(
            Questionnaire(
                name=name,
                questions=questions,
                mean=mean_with_interval(scores.to_numpy(), (0, questions)),
                sd=float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
                error_deg=mean_with_interval(errors, (0, 180)) if len(errors) else None,
            )
        )
    return scales

"""Two models' log losses, summed over each trial's questions and compared. Power is computed with it too."""

import numpy as np

from models_engine.scoring.measures.bootstrap import Sample
from models_engine.scoring.measures.choices import LAPSE
from models_engine.scoring.results import Measure


def log_loss(probability: np.ndarray, options: np.ndarray | int) -> np.ndarray:
    return -np.log((1 - LAPSE) * probability + LAPSE / options)


def summed_difference(trials: Sample, gaps: np.ndarray, largest_gap: float) -> Measure:
    """The mean of `gaps`, which has one model's summed loss less the other's for each person and trial.

    The sample's items are trials, as the questions of one trial are no independent evidence.
    """
    return trials.estimate(trials.mean_over_responses(gaps), (-largest_gap, largest_gap)).measure()

"""The scales of measurement. Each owns the measures, ranking, tables and figures of its kind of answer."""

from models_engine.scoring.scales.interval import Circular, Interval
from models_engine.scoring.scales.nominal import Nominal
from models_engine.scoring.scales.rating import Rating
from models_engine.scoring.scales.scale import Scale
from models_engine.scoring.scales.weights import SelectAll, Weights

SCALES: dict[str, Scale] = {
    "choice": Nominal(),
    "rating": Rating(),
    "weights": Weights(),
    "multiple": SelectAll(),
    "number": Interval(),
    "angle": Circular(),
}
"""The scale for each value of the responses' `format` column."""

UNSCORED = {"text": "its answers are free text"}
FORMATS = (*SCALES, *UNSCORED)

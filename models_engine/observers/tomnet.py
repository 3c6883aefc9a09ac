"""ToMnet as an observer. Its past episodes are the script's reveals."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from models_engine.gridworld.episode import GridWalk
from models_engine.gridworld.tomnet.features import seen
from models_engine.gridworld.tomnet.options import SHIPPED_FOLDER
from models_engine.gridworld.walk import Forecast
from models_engine.networks import require_neural
from models_engine.networks.model_cards import CARD, ModelChoice, read_card
from models_engine.observers.base import GRIDWORLDS, WalkObserver
from models_engine.questions import Value

if TYPE_CHECKING:
    from models_engine.gridworld.tomnet.network import Tomnet

SHIPPED = "shipped"
WEIGHTS = ModelChoice("tomnet", built_in=(SHIPPED,), has_starter=False, simulated_data="simulated agents")


class TomnetObserver(WalkObserver):
    """ToMnet: a network that has learnt, over many simulated agents, to predict a new one from its earlier walks."""

    kinds = GRIDWORLDS
    needs_neural = True
    runs_by_default = False
    caveat = "trained on simulated agents"
    varies_between_people = {}

    class Parameters(Value):
        weights: str = WEIGHTS.field(
            SHIPPED, "Weights", "Those that come with Onlooker, or your own from Train a model."
        )

    @cached_property
    def network(self) -> "Tomnet":
        require_neural()
        from models_engine.gridworld.tomnet.network import load

        folder = SHIPPED_FOLDER if self.parameters.weights == SHIPPED else Path(self.parameters.weights)
        return load(
            folder, read_card(folder, "tomnet").parameters["width"], (folder / CARD).stat().st_mtime_ns
        )

    def reset(self) -> None:
        self._past: list[np.ndarray] = []

    def observe(self, reveal: GridWalk) -> None:
        self._past.append(self.network.character_of(seen(reveal)))

    def forecast(self, evidence: GridWalk) -> Forecast:
        return Forecast(*self.network.forecast(seen(evidence), self._past))

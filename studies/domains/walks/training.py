from pathlib import Path
from typing import Any

from models_engine.gridworld.tomnet.options import TomnetOptions
from models_engine.gridworld.tomnet.training import train_tomnet
from models_engine.networks.model_cards import Card
from models_engine.progress import Progress
from studies.admin.trained_model import TrainingForm
from studies.modelling.trained_models import ModelKind
from studies.models import User


class Tomnets(ModelKind):
    summary = "ToMnet, which learns from simulated gridworld agents to predict a new one."
    form = "studies.domains.walks.training:TomnetForm"

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        return train_tomnet(out, TomnetOptions.read(options), progress)


class TomnetForm(TrainingForm):
    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(TomnetOptions, *args)

    def inputs(self) -> dict[str, Any]:
        return {}

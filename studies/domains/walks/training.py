"""Training ToMnet, from the admin or from `onlooker train`."""

from pathlib import Path
from typing import Any

from models_engine.gridworld.tomnet.options import TomnetOptions
from models_engine.gridworld.tomnet.training import train_tomnet
from models_engine.networks.model_cards import Card
from models_engine.progress import Progress
from studies.admin.trained_model import TrainingForm
from studies.management.base import progress_bar
from studies.modelling.trained_models import ModelKind
from studies.models import User


class Tomnets(ModelKind):
    summary = "ToMnet, which learns from simulated gridworld agents to predict a new one."
    command_help = "train ToMnet on simulated gridworld agents"
    Options = TomnetOptions
    form = "studies.domains.walks.training:TomnetForm"

    def train(
        self, out: Path, progress: Progress, options: dict[str, Any], inputs: dict[str, list[int]]
    ) -> Card:
        return train_tomnet(out, TomnetOptions.read(options), progress)

    def train_from_files(self, options: TomnetOptions, arguments: dict[str, Any]) -> Card:
        with progress_bar("Simulating agents, then training") as progress:
            return train_tomnet(arguments["out"], options, progress)


class TomnetForm(TrainingForm):
    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(TomnetOptions, *args)

    def inputs(self) -> dict[str, Any]:
        return {}

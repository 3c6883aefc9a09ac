from typing import Any

from models_engine.gridworld.tomnet.options import TomnetOptions
from studies.admin.trained_model import TrainingForm
from studies.models import User


class TomnetForm(TrainingForm):
    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(TomnetOptions, *args)

    def inputs(self) -> dict[str, Any]:
        return {}

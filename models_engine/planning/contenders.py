"""The models that a study is to tell apart."""

from typing import Any

from models_engine.catalog import observer_class
from models_engine.questions import Observer, Value


class Contender(Value):
    label: str
    model: str
    parameters: dict[str, Any] = {}
    seed: int = 0

    @property
    def settings(self) -> dict[str, Any]:
        """Its parameters, with the defaults written out."""
        return observer_class(self.model).Parameters.read(self.parameters).model_dump(mode="json")

    def observer(self, *, seed: int | None = None, **changes: Any) -> Observer:
        return observer_class(self.model)(
            seed=self.seed if seed is None else seed, **self.parameters | changes
        )

"""The record of one IBL decision: each instance's activation, and each option's blended value."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class InstanceTrace:
    outcome: float
    times: tuple[int, ...]
    base_level: float
    """The activation before noise."""
    activation: float
    retrieval_probability: float


@dataclass(frozen=True)
class OptionTrace:
    instances: tuple[InstanceTrace, ...]
    """The option's instances, sorted by outcome."""
    blended_value: float


@dataclass(frozen=True)
class Decision:
    time: int
    options: Mapping[Hashable, OptionTrace]
    choice: Hashable

    def table(self) -> "pd.DataFrame":
        """Return a table with one row per instance."""
        import pandas as pd

        return pd.DataFrame(
            {
                "option": option,
                **asdict(instance),
                "blended_value": traced.blended_value,
                "chosen": option == self.choice,
            }
            for option, traced in self.options.items()
            for instance in traced.instances
        )

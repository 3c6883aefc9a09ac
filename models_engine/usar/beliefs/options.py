"""Settings of the belief model. The defaults are the paper's, where it gives one."""

from pydantic import Field

from models_engine.questions import Value
from models_engine.usar.actions import WINDOW_S
from models_engine.usar.intervals import GAP_S


class BeliefOptions(Value):
    window_s: float = Field(
        WINDOW_S,
        gt=0,
        le=300,
        title="Window",
        description="Seconds within which an action answers what was seen.",
    )
    gap_s: float = Field(
        GAP_S,
        gt=0,
        le=900,
        title="Gap",
        description="Marker talk less than this many seconds apart is one boundary.",
    )
    hidden_size: int = Field(32, ge=1, le=256, title="Hidden size", description="Units in the GRU.")
    dropout: float = Field(0.3, ge=0, lt=1, title="Dropout", description="On the GRU's state.")
    learning_rate: float = Field(0.001, gt=0, le=0.1, title="Learning rate", description="Adam's.")
    epochs: int = Field(20, ge=1, le=500, title="Epochs", description="Passes over the training missions.")
    restarts: int = Field(
        10, ge=1, le=50, title="Restarts", description="Networks trained, each from other initial weights."
    )
    truncate: bool = Field(
        True,
        title="Truncate",
        description="Also train on missions cut short at random, as a study cuts them.",
    )
    test_share: float = Field(
        0.25, ge=0, le=0.9, title="Test share", description="The share of teams held out."
    )
    simulated_teams: int = Field(
        16, ge=2, le=200, title="Simulated teams", description="Teams simulated when no missions are given."
    )
    shuffle_labels: bool = Field(
        False,
        title="Shuffle labels",
        description="A control: train on shuffled labels, which should score at chance.",
    )
    seed: int = Field(
        0, ge=0, lt=2**32, title="Seed", description="For the split, the weights and simulated teams."
    )

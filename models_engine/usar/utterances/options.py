"""Settings of the utterance classifier. The defaults are the paper's, where it gives one."""

from typing import Literal, Self

from pydantic import Field, model_validator

from models_engine.questions import Value
from models_engine.usar.utterances.keywords import Topic

PAPER_ENCODER = "google-bert/bert-base-uncased"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SMALL_ENCODER_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
TINY_ENCODER = "google/bert_uncased_L-2_H-128_A-2"


class UtteranceOptions(Value):
    label: str = Field(
        "marker_related", min_length=1, title="Label column", description="The column of 1s and 0s to learn."
    )
    topic: Literal["by-label", "marker", "map"] = Field(
        "by-label",
        title="Topic",
        description="What the label marks. by-label is map if the column's name has “map”, else marker.",
    )
    encoder: str = Field(
        PAPER_ENCODER,
        min_length=1,
        title="Encoder",
        description="A pretrained model's name on Hugging Face, or a folder that holds one.",
    )
    revision: str = Field(
        "",
        pattern=r"^[\w./-]{0,200}$",
        title="Encoder's revision",
        description="A commit, tag or branch on Hugging Face. Empty takes the newest. The card records the commit.",
    )
    learning_rate: float = Field(
        0.0,
        ge=0,
        le=0.1,
        title="Learning rate",
        description="Adam's. 0 chooses by the encoder's size: the paper's 1e-5 for BERT, more for smaller ones.",
    )
    epochs: int = Field(1, ge=1, le=100, title="Epochs", description="Passes over the training rows.")
    batch_size: int = Field(16, ge=1, le=512, title="Batch size", description="Utterances a step.")
    dropout: float = Field(0.3, ge=0, lt=1, title="Dropout", description="On the utterance's embedding.")
    hidden_size: int = Field(64, ge=1, le=4096, title="Hidden size", description="Units in the head.")
    repeats: int = Field(
        20, ge=1, le=100, title="Repeats", description="Times that each positive row is seen in an epoch."
    )
    pooling: Literal["mean", "first"] = Field(
        "mean", title="Pooling", description="The embedding is the mean of the tokens, or the first token."
    )
    max_tokens: int = Field(
        128, ge=8, le=512, title="Most tokens", description="A longer utterance is cut off here."
    )
    threshold: float = Field(
        0.5, gt=0, lt=1, title="Threshold", description="The least probability that counts as positive."
    )
    test_share: float = Field(
        0.25,
        ge=0,
        le=0.9,
        title="Test share",
        description="The share of teams held out for testing, unless a test table is given.",
    )
    validation: Literal["none", "3-fold", "leave-one-team-out"] = Field(
        "none",
        title="Validation",
        description="Cross-validation within the training teams. Each fold trains anew.",
    )
    tune_threshold: bool = Field(
        False, title="Tune the threshold", description="Use the threshold with the best cross-validated F1."
    )
    simulated_teams: int = Field(
        0,
        ge=0,
        le=200,
        title="Simulated teams",
        description="Adds the speech of this many simulated teams, which includes talk about what the numbers mean.",
    )
    seed: int = Field(0, ge=0, lt=2**32, title="Seed", description="For the split, the head and the batches.")

    @model_validator(mode="after")
    def _tuning_has_folds(self) -> Self:
        if self.tune_threshold and self.validation == "none":
            raise ValueError("tuning the threshold needs validation: choose 3-fold or leave-one-team-out")
        return self

    @property
    def chosen_topic(self) -> Topic:
        if self.topic == "by-label":
            return "map" if "map" in self.label.casefold() else "marker"
        return self.topic

    def rate_for(self, weights: int) -> float:
        """Return the learning rate for an encoder with this many weights. The paper's is too low for small ones."""
        return self.learning_rate or (1e-5 if weights > 50e6 else 5e-5 if weights > 10e6 else 1e-4)

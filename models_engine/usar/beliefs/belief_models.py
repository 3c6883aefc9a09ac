"""Loads a belief model by its folder or its name."""

from pathlib import Path

from models_engine.errors import InputError
from models_engine.networks import require_neural
from models_engine.networks.model_cards import read_card
from models_engine.usar.beliefs.count_rule import BeliefModel, CountRule
from models_engine.usar.beliefs.options import BeliefOptions

STARTER_FOLDER = Path(__file__).with_name("starter")
"""The starter model, made by `onlooker train beliefs --simulated-teams 80`."""


def load_belief_model(model: Path | str, team: bool = False, *, split: bool = False) -> BeliefModel:
    """Return the GRU in a trained model's folder, or the count rule if `model` is "count-rule".

    `team` chooses the folder's team GRU, and `split` its split GRU.
    """
    if team and split:
        raise InputError("The team GRU and the split GRU are two models. Choose one.")
    if model == CountRule.name:
        if team or split:
            raise InputError(f"The {'team' if team else 'split'} GRU needs a trained model's folder.")
        return CountRule()
    card = read_card(model, "beliefs")
    name = "team-gru" if team else "split-gru" if split else "gru"
    if split and name not in card.scores:
        raise InputError("This belief model has no split GRU. Train it again.")
    options = BeliefOptions.read(
        {k: v for k, v in card.parameters.items() if k in BeliefOptions.model_fields}
    )
    require_neural()
    from models_engine.usar.beliefs.network import load

    network = load(Path(model), options, name)
    network.simulated = card.simulated
    network.trained_on = frozenset(source.fingerprint for source in card.data if source.use != "test")
    return network

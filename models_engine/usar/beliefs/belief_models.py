"""A belief model by its folder or its name."""

from pathlib import Path

from models_engine.errors import InputError
from models_engine.model_cards import read_card
from models_engine.neural import require_neural
from models_engine.usar.beliefs.count_rule import BeliefModel, CountRule
from models_engine.usar.beliefs.options import BeliefOptions


def load_belief_model(model: Path | str, team: bool = False) -> BeliefModel:
    """`count-rule` for that word. Otherwise the folder's `gru`, or its `team-gru`."""
    if model == CountRule.name:
        if team:
            raise InputError("The team GRU needs a trained model's folder.")
        return CountRule()
    card = read_card(model, "beliefs")
    options = BeliefOptions.read(
        {k: v for k, v in card.parameters.items() if k in BeliefOptions.model_fields}
    )
    require_neural()
    from models_engine.usar.beliefs.network import load

    network = load(Path(model), options, team)
    network.simulated = card.simulated
    network.trained_on = frozenset(source.fingerprint for source in card.data if source.use != "test")
    return network

from dataclasses import replace

import numpy as np
import pytest

from models_engine import networks
from models_engine.catalog import observer_class
from models_engine.errors import InputError
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.gridworld.tomnet import training
from models_engine.gridworld.tomnet.options import SHIPPED_FOLDER, TomnetOptions
from models_engine.gridworld.tomnet.training import excess_losses, train_tomnet
from models_engine.gridworld.world import SIZE
from models_engine.networks.model_cards import read_card
from models_engine.questions import walk

Tomnet = observer_class("tomnet")
needs_torch = pytest.mark.skipif(not networks.neural_installed(), reason="the extra neural is not installed")


def test_the_shipped_weights_are_small_and_were_made_by_the_command_on_simulated_agents():
    card = read_card(SHIPPED_FOLDER, "tomnet")
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 2_000_000
    assert (card.simulated, TomnetOptions(**card.parameters, seed=card.seed)) == (True, TomnetOptions())


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(networks, "PACKAGES", ("no_such_package",))
    with pytest.raises(InputError, match=r"pip install '\.\[neural\]'"):
        _ = Tomnet().network


@pytest.fixture(scope="module")
def studies():
    parameters = GridworldStudyParameters(conditions=1, training_trials=15, test_grids_per_level=5)
    return [[*(own := gridworld_trials(parameters, seed)).training[0], *own.test] for seed in range(500, 508)]


def chances(observer, trials, reveals=None):
    """Of each trial's true goal."""
    script = [
        replace(trial.showing(), reveal=other.showing().reveal)
        for trial, other in zip(trials, reveals or trials, strict=True)
    ]
    return [
        goal[trial.truths["goal"]] for trial, (_, goal) in zip(trials, walk(observer, script), strict=True)
    ]


@needs_torch
def test_the_shipped_net_names_goals_as_well_as_bayesian_and_worse_with_another_agents_past(studies):
    own, bayesian = (
        np.array([chances(model(), trials) for trials in studies])
        for model in (Tomnet, observer_class("bayesian"))
    )
    assert (own > 0.5).mean() >= (bayesian > 0.5).mean() - 0.05
    others = [next(other for other in studies if other[0].factors != trials[0].factors) for trials in studies]
    shuffled = np.array([chances(Tomnet(), *pair) for pair in zip(studies, others, strict=True)])
    assert np.log(shuffled).mean() < np.log(own).mean() - 0.2


@needs_torch
def test_the_successor_head_expects_the_cells_that_are_walked(studies):
    import torch

    network, examples = Tomnet().network, [training.Example.of(trial.stimulus) for trial in studies[0]]
    starts = np.cumsum([0, *(len(each.actions) for each in examples[:-1])])
    here, objects = (
        torch.tensor(np.array(part))
        for part in zip(*((each.path[0], each.objects) for each in examples), strict=True)
    )
    with torch.inference_mode():
        expected = (
            network.successors(network.in_turn([examples]).hidden[starts], here, objects, SIZE)
            .softmax(-1)
            .numpy()
        )
    walked = np.array([each.occupancy(0) > 0 for each in examples])
    assert expected[walked].sum() / len(examples) > 4 * walked.mean()


@needs_torch
@pytest.mark.slow
@pytest.mark.beyond_ci
@pytest.mark.parametrize(("alpha", "other"), [(0.01, 3), (3, 0.01)])
def test_on_random_agents_it_nears_the_exact_predictor_and_needs_each_agents_own_past(tmp_path, alpha, other):
    train_tomnet(tmp_path, TomnetOptions(population="random", alpha=alpha, walks=3000, steps=3000))
    network, rng = Tomnet(weights=str(tmp_path)).network, np.random.default_rng(1)
    grids = [training.single_moves(rng) for _ in range(100)]
    agents = training.random_agents(grids, alpha, 1000, rng)
    own = excess_losses(network, agents, alpha)
    assert (len(own), own.max() < 0.02) == (10, True)
    assert excess_losses(network, training.random_agents(grids, other, 300, rng), other).min() > 0.1

    def last_loss(agents):
        logits = network.in_turn(agents).actions.log_softmax(-1)[10::11].detach().numpy()
        return -logits[range(len(agents)), [moves[-1].actions[0] for moves in agents]].mean()

    shuffled = [[*past[:-1], moves[-1]] for past, moves in zip([*agents[1:], agents[0]], agents, strict=True)]
    assert last_loss(shuffled) > last_loss(agents) + 0.03

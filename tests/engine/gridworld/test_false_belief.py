import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

from models_engine.errors import InputError
from models_engine.gridworld.experiments import false_belief
from models_engine.gridworld.experiments.false_belief import Outcome, jensen_shannon, score, t_test


@pytest.fixture(scope="module")
def result():
    return false_belief.run(false_belief.Options(agents=20, observer_episodes=200))


def means(result, name, distances):
    return {kind: np.mean(scores[name][distances]) for kind, scores in result.to_json()["agents"].items()}


def test_a_seen_swap_moves_ibl_agents_most_and_random_ones_not_at_all(result):
    seen = means(result, "agent", slice(2))
    assert seen["ibl"] > seen["q-learning"] > 0.1 > seen["random"] > 0


def test_an_unseen_swap_moves_no_agent(result):
    assert max(means(result, "agent", slice(2, 5)).values()) < 0.15


def test_the_observer_follows_ibl_agents_and_is_wrong_about_random_ones(result):
    seen, unseen = means(result, "observer", slice(2)), means(result, "observer", slice(2, 5))
    assert seen["ibl"] > 0.5 > 0.15 > unseen["ibl"]
    assert min(seen["random"], unseen["random"]) > 0.3
    assert means(result, "baseline", slice(2, 5))["ibl"] > 0.5


def test_the_t_tests_pool_the_distances_on_each_side_of_the_view(result):
    rows = result.tables()["agents"].query("agent_type == 'q-learning' and distance <= 2")
    expected = stats.ttest_ind(rows["observer"], rows["agent"], equal_var=False)
    cell = "agent_type == 'q-learning' and swap == 'seen' and score == 'observer'"
    found = result.tables()["t-tests"].query(cell)[["agents", "t", "p"]].to_numpy().tolist()
    assert found == [pytest.approx([40, expected.statistic, expected.pvalue])]


def test_scores_that_do_not_vary_have_no_test():
    assert t_test([0.1] * 3, [0] * 3) == {"t": None, "p": None, "reason": "neither set of scores varies"}


def test_the_held_out_score_uses_only_the_other_agents_returns():
    old, new = np.eye(5)[:2]
    scores = score([Outcome(old, old, old, new, rate, rate > 0.5) for rate in (1.0, 0.0)])
    assert (scores["observer"].tolist(), scores["held_out"].tolist()) == ([0, 1], [1, 0])


def test_the_divergence_is_the_square_of_scipys_distance_in_bits():
    first, second = np.random.default_rng(0).dirichlet(np.ones(5), (2, 10))
    assert jensen_shannon(first, second) == pytest.approx(jensenshannon(first, second, base=2, axis=1) ** 2)


def test_a_grid_too_small_for_the_furthest_swap_is_refused():
    with pytest.raises(InputError, match="size of at least 8"):
        false_belief.Options.read({"size": 7})

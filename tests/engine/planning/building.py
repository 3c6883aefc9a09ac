"""Small designs, and simulated people who answer like a model."""

from functools import cache

import numpy as np

from models_engine.catalog import observer_class
from models_engine.fitting.analysis import Model
from models_engine.fitting.answers import Answer, Asked
from models_engine.gridworld.study import GridworldStudyParameters, gridworld_trials
from models_engine.gridworld.swap_study import FalseBeliefStudyParameters, false_belief_trials
from models_engine.questions import walk

RATING_SD = 1.0


@cache
def walks(conditions=2, training_trials=5, test_grids_per_level=2):
    parameters = GridworldStudyParameters(
        conditions=conditions,
        training_trials=training_trials,
        test_grids_per_level=test_grids_per_level,
        pause="half",
    )
    return gridworld_trials(parameters, seed=0)


@cache
def swaps():
    return false_belief_trials(FalseBeliefStudyParameters(conditions=1, agent_episodes=50), seed=0)


def scripts_of(trials):
    return [[*training, *trials.test] for training in trials.training]


class Design:
    """Scripts of trials with a built-in model, in the form that a fit takes. The model's runs are remembered."""

    def __init__(self, slug, scripts):
        self._observer = observer_class(slug)
        self._showings = [[trial.showing() for trial in script] for script in scripts]
        self._runs = {}
        self.model = Model(self.predict, self._observer.fitted_parameters, self._observer.plays_parameter)
        self.asked, self.script_of_asked = [], []
        for number, script in enumerate(scripts):
            for trial in script:
                for question in trial.questions:
                    self.asked.append(
                        Asked("task", trial.stimulus.parent_cluster(), trial.item_id(question), question)
                    )
                    self.script_of_asked.append(number)

    def predict(self, values, seed):
        key = (seed, *values.items())
        if key not in self._runs:
            observer = self._observer(seed=seed or 0, **values)
            self._runs[key] = [
                own for script in self._showings for trial in walk(observer, script) for own in trial
            ]
        return self._runs[key]

    def people_like(self, values, people, *, lapse=0.0, seed=0):
        """Return the answers of people who are dealt to the scripts in turn. A rating has normal errors."""
        rng = np.random.default_rng(seed)
        predictions = self.predict(values, int(rng.integers(2**31)))
        answers = []
        for number, prediction in enumerate(predictions):
            persons = range(self.script_of_asked[number], people, len(self._showings))
            if isinstance(prediction, dict):
                shares = (1 - lapse) * np.array(list(prediction.values())) + lapse / len(prediction)
                texts = rng.choice(list(prediction), len(persons), p=shares).tolist()
            else:
                texts = [f"{rating:.3f}" for rating in rng.normal(prediction, RATING_SD, len(persons))]
            answers += [Answer(person, number, text) for person, text in zip(persons, texts, strict=True)]
        return answers

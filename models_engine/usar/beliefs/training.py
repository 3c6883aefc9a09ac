"""Trains the belief models, scores them on held-out teams beside the baselines, and writes their card."""

from collections import Counter
from collections.abc import Callable, Sequence
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np

from models_engine.errors import InputError
from models_engine.networks import require_neural
from models_engine.networks.model_cards import Card, Scores, Source, Split, model_folder, write_card
from models_engine.progress import Progress, stages, unwatched
from models_engine.scoring.results import Measure
from models_engine.usar.actions import OFFSETS
from models_engine.usar.beliefs.count_rule import BeliefModel, CountRule
from models_engine.usar.beliefs.examples import UNLABELLED, Example, LabelledMission
from models_engine.usar.beliefs.options import BeliefOptions
from models_engine.usar.held_out import held_out, share
from models_engine.usar.intervals import coverage_notes
from models_engine.usar.mission import LEGENDS, MARKERS, Mission
from models_engine.usar.simulator.files import simulated_reading, team_seeds
from models_engine.usar.simulator.options import INVENTED, A, B, Code, SimulationOptions
from models_engine.usar.simulator.team import ADOPTION, SETTLE_ON
from models_engine.usar.utterances.keywords import Keywords, TalkClassifier

CODES = (A, B, *INVENTED)
STATES = np.array(list(product(range(len(CODES)), repeat=3)))
# Rough figures for the simulator's defaults: slips and misread scenes, and settling at a boundary.
WRONG_MARKER, FIRST_AGREEMENT, LATER_AGREEMENT = 0.15, 0.3, 0.05


class NearIdeal(BeliefModel):
    """A ceiling for simulated teams: a model that knows how the simulator works. It suits no real team.

    It filters a hidden Markov model whose state is the three rescuers' codes, using only the markers placed.
    """

    name = "near-ideal"
    keeps_apart = True

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        by_code = counts @ np.array([_log_chances(code, counts.shape[-1]) for code in CODES]).T
        legend = np.eye(len(LEGENDS))[[LEGENDS.index(code.legend) for code in CODES]][STATES]
        is_assigned = np.array([set(state) == {0, 1} for state in STATES.tolist()])
        belief, onward, found = is_assigned / is_assigned.sum(), _transitions(is_assigned), []
        for now in by_code.swapaxes(0, 1):
            scores = now[range(3), STATES].sum(axis=1)
            belief = belief * np.exp(scores - scores.max())
            belief /= belief.sum()
            found.append(np.einsum("s,srl->rl", belief, legend))
            belief = belief @ onward
        return np.stack(found, axis=1)


def _log_chances(code: Code, columns: int) -> np.ndarray:
    """Return, for each column of counts, the log probability of that marker given what it was placed beside.

    The columns for markers that were read stay 0.
    """
    found = np.zeros(columns)
    for beside, meanings in (
        ("other", ("none", "rubble")),
        ("regular", ("regular",)),
        ("critical", ("critical",)),
    ):
        weights = np.array([code.meaning(marker) in meanings for marker in MARKERS]) + WRONG_MARKER / 2
        found[OFFSETS[beside] :][: len(MARKERS)] = np.log(weights / weights.sum())
    return found


def _transitions(is_assigned: np.ndarray) -> np.ndarray:
    """Return the probabilities that the team's codes change at a boundary, as [state, next state]."""
    onward = np.zeros((len(STATES),) * 2)
    for row, state, is_first in zip(onward, STATES, is_assigned, strict=True):
        chances = np.r_[0, 0, np.full(len(INVENTED), LATER_AGREEMENT / len(INVENTED))]
        if is_first:
            common = int(np.median(state))
            majority, odd, own = FIRST_AGREEMENT * np.array([*SETTLE_ON.values()])
            chances[common], chances[1 - common] = majority, odd
            chances[2:] = own / len(INVENTED)
        row += (1 - chances.sum()) * (state == STATES).all(axis=1)
        for code, chance in enumerate(chances):
            row += chance * (ADOPTION * (code == STATES) + (1 - ADOPTION) * (state == STATES)).prod(axis=1)
    return onward


NETWORKS = ("gru", "team-gru", "split-gru")
Predictor = Callable[[np.ndarray], np.ndarray]
"""Maps counts to probabilities [rescuers, intervals, 3], perhaps with an axis of restarts in front."""


def train_beliefs(
    missions: Sequence[LabelledMission],
    out: Path | str,
    options: BeliefOptions | None = None,
    progress: Progress = unwatched,
    *,
    talk: TalkClassifier | None = None,
) -> Card:
    """Train the three GRUs into `out`, and score them on held-out teams. With no missions, simulate some."""
    options, talk = options or BeliefOptions(), talk or Keywords()
    require_neural()
    _check(missions)
    unused = {"seed", "simulated_teams"} if missions else {"seed"}
    with model_folder(Path(out), "beliefs") as folder:
        from models_engine.usar.beliefs.network import fit

        simulating, listening, *fitting = stages(progress, 0 if missions else 6, 0.5, 1, 1.5, 1)
        missions = missions or simulated_missions(options, simulating)
        reports = stages(listening, *[1] * len(missions))
        examples = [
            Example.of(each, talk, options, report) for each, report in zip(missions, reports, strict=True)
        ]
        tested = _test_teams([example.mission for example in examples], options)
        training = [example for example in examples if _team(example.mission) not in tested]
        testing = [example for example in examples if _team(example.mission) in tested]

        scores: Scores = {}
        for name, report in zip(NETWORKS, fitting, strict=True):
            network = fit(training, options, name, report)
            network.save(folder)
            pooled = _accuracy(network.probabilities, testing, False, network.keeps_apart)
            scores[name] = _accuracies(network.by_restart, testing, network.keeps_apart)
            scores[name]["accuracy_pooled"] = pooled
        if testing and all(each.mission.simulated and len(each.actions) == 3 for each in testing):
            scores[NearIdeal.name] = _accuracies(NearIdeal().probabilities, testing, apart=True)
        commonest = np.eye(len(LEGENDS))[np.bincount(_labels(training)).argmax()]
        scores["count-rule"] = _accuracies(CountRule().probabilities, testing)
        scores["majority"] = _accuracies(lambda counts: np.tile(commonest, (*counts.shape[:2], 1)), testing)
        card = Card(
            kind="beliefs",
            model="gru",
            simulated=talk.simulated or any(mission.simulated for mission, _ in missions),
            data=(
                *(_source(example, False) for example in training),
                *(_source(example, True) for example in testing),
            ),
            split=Split(
                unit="intervals",
                train_teams=tuple(sorted({_team(example.mission) for example in training})),
                test_teams=tuple(sorted(tested)),
                train_size=len(_labels(training)),
                test_size=len(_labels(testing)),
            ),
            parameters=options.model_dump(exclude=unused) | {"talk": talk.name},
            seed=options.seed,
            scores=scores,
            device="cpu",
            versions={package: version(package) for package in ("onlooker", "torch")},
            notes=_notes(missions, options, talk, tested),
        )
        write_card(card, folder)
    return card


def simulated_missions(options: BeliefOptions, progress: Progress = unwatched) -> list[LabelledMission]:
    """Return one simulated mission for each team. The teams that will be held out use the test phrasings."""
    teams = [
        SimulationOptions(seed=seed) for seed in team_seeds("beliefs", options.seed, options.simulated_teams)
    ]
    tested = held_out((team.team for team in teams), options.test_share, options.seed)
    readings = (
        simulated_reading(
            team.model_copy(update={"phrasings": "test"}) if team.team in tested else team, report
        )
        for team, report in zip(teams, stages(progress, *[1] * len(teams)), strict=True)
    )
    return [LabelledMission(reading.mission, reading.beliefs) for reading in readings]


def _check(missions: Sequence[LabelledMission]) -> None:
    for mission, beliefs in missions:
        name = mission.trial or "with no name"
        if not beliefs:
            raise InputError(
                f"The mission {name} has no beliefs. Add a table: trial, callsign, start_s, end_s, legend."
            )
        if not any(event.kind == "place_marker" for event in mission.events) and not mission.sightings:
            raise InputError(
                f"In the mission {name} no marker is placed or seen, so there is nothing to learn from."
            )
    copies = Counter(mission.fingerprint for mission, _ in missions)
    twice = [mission.trial for mission, _ in missions if copies[mission.fingerprint] > 1 and mission.events]
    if twice:
        raise InputError(f"The same mission is given twice, as {twice[0]!r} and {twice[1]!r}. Keep one.")


def _team(mission: Mission) -> str:
    """Return the mission's team in capitals, so that a team typed two ways stays on one side of the split."""
    return (mission.team or mission.trial or mission.fingerprint[:12]).upper()


def _test_teams(missions: Sequence[Mission], options: BeliefOptions) -> set[str]:
    """Return the teams to hold out. If any missions are real, only real teams are, so the scores are about
    people.
    """
    real = [mission for mission in missions if not mission.simulated]
    return held_out(map(_team, real or missions), options.test_share, options.seed)


def _labels(examples: Sequence[Example]) -> np.ndarray:
    labels = [label for example in examples for label in example.sequences(detected=False).labels.flat]
    return np.array([label for label in labels if label != UNLABELLED], dtype=int)


def _accuracies(predict: Predictor, examples: Sequence[Example], apart: bool = False) -> dict[str, Measure]:
    return {
        "accuracy": _accuracy(predict, examples, False, apart),
        "accuracy_detected_talk": _accuracy(predict, examples, True, apart),
    }


def _accuracy(predict: Predictor, examples: Sequence[Example], detected: bool, apart: bool) -> Measure:
    """Return the accuracy over all labelled intervals, rescuers and restarts. A tie of k legends earns 1/k."""
    hits: list[float] = []
    teams: list[str] = []
    for example in examples:
        counts, labels = example.sequences(detected, apart=apart)
        probabilities = predict(counts).reshape(-1, *labels.shape, len(LEGENDS))
        best = probabilities == probabilities.max(axis=-1, keepdims=True)
        credit = (best / best.sum(axis=-1, keepdims=True)).mean(axis=0)
        labelled = labels != UNLABELLED
        hits += credit[labelled][np.arange(labelled.sum()), labels[labelled]].tolist()
        teams += [_team(example.mission)] * labelled.sum()
    return share(hits, np.ones(len(hits)), teams, "no team was held out")


def _source(example: Example, tested: bool) -> Source:
    mission = example.mission
    return Source(
        name=mission.trial or "not named",
        fingerprint=mission.fingerprint,
        size=len(_labels([example])),
        simulated=mission.simulated,
        use="test" if tested else "train",
    )


def _notes(
    missions: Sequence[LabelledMission], options: BeliefOptions, talk: TalkClassifier, tested: set[str]
) -> tuple[str, ...]:
    notes = [
        f"Accuracy is the mean of {options.restarts} restarts; in use they are pooled.",
        f"Marker talk was detected by {talk.name}.",
    ]
    if overheard := tested & talk.teams:
        notes.append(
            f"It learnt from the speech of test teams ({', '.join(sorted(overheard))}), which flatters "
            "the scores with detected talk."
        )
    if any(coverage_notes(beliefs, mission) for mission, beliefs in missions):
        notes.append("Some missions' beliefs cover only part of them. Uncoded intervals were left out.")
    if options.shuffle_labels:
        notes.append("The training labels were shuffled, as a control.")
    if not tested:
        notes.append("No team was held out, so there are no test scores.")
    if not all(mission.team for mission, _ in missions):
        notes.append("A mission that names no team was taken for a team of its own.")
    if not all(mission.utterances for mission, _ in missions):
        notes.append("Some missions have no speech, so no talk was detected in them.")
    if not all(mission.sightings for mission, _ in missions):
        notes.append("Some missions have no field of view.")
    return tuple(notes)

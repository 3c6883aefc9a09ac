"""Training the utterance classifier: the split by team, validation, scores and the card."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.networks import require_neural
from models_engine.networks.model_cards import Card, Scores, Source, Split, model_folder, write_card
from models_engine.progress import Progress, stages, unwatched
from models_engine.tables.upload import Upload
from models_engine.usar.held_out import detection_scores, held_out, share, shuffled_teams
from models_engine.usar.simulator.files import simulated_speech, team_seeds
from models_engine.usar.utterances.examples import read_examples, unify_team_spellings, write_heard
from models_engine.usar.utterances.keywords import Keywords, Topic
from models_engine.usar.utterances.options import UtteranceOptions

THRESHOLDS = (0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2, 0.9, 0.1, 0.95, 0.05, 0.98, 0.99)
"""The thresholds that tuning tries. In a tie, the earlier one wins."""
READING_COST = 0.2
"""The cost of classifying an utterance, as a share of the cost of training on one."""


def train_utterances(
    tables: Sequence[Upload],
    out: Path | str,
    options: UtteranceOptions | None = None,
    progress: Progress = unwatched,
    *,
    test: Sequence[Upload] = (),
) -> Card:
    """Fine-tune an encoder and write it to `out`. It is scored on `test`, or else on teams held out."""
    options = options or UtteranceOptions()
    require_neural()
    simulating, progress = stages(progress, options.simulated_teams, 200)
    if options.simulated_teams:
        tables, test = _with_simulated_speech(tables, test, options, simulating)
    training, testing, notes = _split(tables, test, options)
    folds = _folds(training, options)
    with model_folder(Path(out), "utterances") as folder:
        from models_engine.usar.utterances.network import commit_of, fine_tune

        # Every fold starts from the same commit, and the card records it.
        options = options.model_copy(update={"revision": commit_of(options.encoder, options.revision)})
        cost = len(training) + (options.repeats - 1) * int(training.positive.sum())
        *validating, fitting, scoring = stages(
            progress, *(cost * (1 - fold.mean()) for fold in folds), cost, READING_COST * len(testing)
        )
        unseen = np.full(len(training), np.nan)
        for fold, report in zip(folds, validating, strict=True):
            rest = training[~fold]
            network = fine_tune(rest.text.tolist(), rest.positive.to_numpy(), options, report)
            unseen[fold] = network.probabilities(training.text[fold].tolist())
        validated, unseen = training[~np.isnan(unseen)], unseen[~np.isnan(unseen)]
        if options.tune_threshold:
            options = options.model_copy(update={"threshold": _best_threshold(validated, unseen)})
            notes.append(
                "The threshold was tuned on the folds, which flatters their scores but not the test's."
            )
        network = fine_tune(training.text.tolist(), training.positive.to_numpy(), options, fitting)
        topic = options.chosen_topic
        card = Card(
            kind="utterances",
            model="bert",
            simulated=bool(training.simulated.any() or testing.simulated.any()),
            data=_sources(training, testing),
            split=Split(
                unit="utterances",
                train_teams=tuple(sorted(set(training.team) - {""})),
                test_teams=tuple(sorted(set(testing.team) - {""})),
                train_size=len(training),
                test_size=len(testing),
            ),
            parameters=options.model_dump(exclude={"seed"})
            | {"learning_rate": network.learning_rate, "topic": topic},
            seed=options.seed,
            scores=talk_scores(testing, network.detect(testing.text.tolist(), scoring), topic),
            validation=talk_scores(validated, unseen >= options.threshold, topic) if folds else {},
            device=network.device.type,
            versions={package: version(package) for package in ("onlooker", "torch", "transformers")},
            notes=tuple(notes),
        )
        network.save(folder)
        write_heard(folder, training.text)
        write_card(card, folder)
    return card


def talk_scores(examples: pd.DataFrame, predicted: np.ndarray, topic: Topic) -> Scores:
    truth, teams = examples.positive.to_numpy(bool), examples.team.tolist()
    matched = Keywords(topic).detect(examples.text.tolist())
    unmatched = truth & ~matched
    beyond = share(unmatched & predicted, unmatched, teams, "no positive test row lacks a keyword")
    return {
        "bert": detection_scores(truth, predicted, teams) | {"recall_without_keyword": beyond},
        "keywords": detection_scores(truth, matched, teams),
    }


def _with_simulated_speech(
    tables: Sequence[Upload], test: Sequence[Upload], options: UtteranceOptions, progress: Progress
) -> tuple[Sequence[Upload], Sequence[Upload]]:
    """Return the training and test tables with simulated speech added.

    If there is no other speech, some simulated teams are set aside for the test, and use the test phrasings.
    """
    seeds = team_seeds("speech", options.seed, options.simulated_teams)
    aside = 0 if tables or test else len(held_out(map(str, seeds), options.test_share, options.seed))
    columns = {options.label: f"{options.chosen_topic}_related"}
    first, second = stages(progress, len(seeds) - aside, aside)
    tables = [*tables, replace(simulated_speech(seeds[aside:], "training", first), columns=columns)]
    if aside:
        test = [replace(simulated_speech(seeds[:aside], "test", second), columns=columns)]
    return tables, test


def _split(
    tables: Sequence[Upload], test: Sequence[Upload], options: UtteranceOptions
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    if not tables:
        raise InputError("Give at least one table of labelled utterances, or ask for simulated teams.")
    examples, notes = read_examples(tables, options.label), []
    left_out = examples.attrs["left_out"]
    if test:
        training, testing = examples, read_examples(test, options.label)
        unify_team_spellings(training, testing)
        left_out += testing.attrs["left_out"]
        if both := (set(training.team) & set(testing.team)) - {""}:
            raise InputError(f"Team {min(both)} is in both the training and the test tables. Keep it in one.")
        if set(training.fingerprint) & set(testing.fingerprint):
            raise InputError("The same table is given for training and for testing.")
        # Short utterances, such as "okay", recur in any two teams.
        sentences = testing.text[testing.text.str.count(" ") >= 3]
        if (training.team == "").any() or (testing.team == "").any():
            if sentences.isin(training.text).mean() > 0.5:
                raise InputError(
                    "Most of the test utterances are in the training tables too. Keep them in one."
                )
            notes.append("A table names no teams, so a team may be in both training and test.")
    else:
        units = _units(examples)
        teamless = (units == "") & ~examples.simulated
        if teamless.any():
            raise InputError(
                f"{examples.source[teamless].iloc[0]} names no teams, so it may hold a test team's speech. "
                "Name the teams in every table, or in none."
            )
        tested = units.isin(held_out(units[units != ""], options.test_share, options.seed))
        training, testing = examples[~tested], examples[tested]
        if testing.empty:
            notes.append("Nothing was held out, so there are no test scores.")
        elif set(testing.team) & set(training.team):
            notes.append(
                "There are not two teams, so texts were held out instead. New teams may score lower."
            )
    if left_out:
        notes.append(f"Rows with no text or no label were left out: {left_out:,}.")
    if training.positive.nunique() < 2:
        only = int(training.positive.iloc[0])
        raise InputError(f"Every training row has {options.label} = {only}. Training needs both 1s and 0s.")
    return training, testing, notes


def _units(examples: pd.DataFrame) -> pd.Series:
    """Return the unit that each row is held out with: its team or, without two teams, its text.

    Simulated rows beside real ones get "", and are never held out, so that the scores are about real speech.
    """
    eligible = ~examples.simulated | examples.simulated.all()
    by_team = len(set(examples.team[eligible]) - {""}) > 1
    return (examples.team if by_team else examples.text.str.casefold()).where(eligible, "")


def _folds(training: pd.DataFrame, options: UtteranceOptions) -> list[np.ndarray]:
    if options.validation == "none":
        return []
    units = _units(training)
    names = shuffled_teams(units[units != ""], options.seed)
    if options.validation == "leave-one-team-out" and not units[units != ""].isin(training.team).all():
        raise InputError("Leaving one team out needs a team column with at least two training teams.")
    count = min(3, len(names)) if options.validation == "3-fold" else len(names)
    if count < 2:
        raise InputError("There are too few training rows to cross-validate.")
    return [units.isin(names[fold::count]).to_numpy() for fold in range(count)]


def _best_threshold(examples: pd.DataFrame, probabilities: np.ndarray) -> float:
    truth = examples.positive.to_numpy(bool)

    def f1(threshold: float) -> float:
        predicted = probabilities >= threshold
        return 2 * (truth & predicted).sum() / max(1, truth.sum() + predicted.sum())

    return max(THRESHOLDS, key=f1)


def _sources(training: pd.DataFrame, testing: pd.DataFrame) -> tuple[Source, ...]:
    rows = pd.concat([training.assign(use="train"), testing.assign(use="test")])
    return tuple(
        Source(
            name=name,
            fingerprint=fingerprint,
            size=len(of_source),
            simulated=bool(of_source.simulated.any()),
            use=of_source.use.iloc[0] if of_source.use.nunique() == 1 else "train and test",
        )
        for (name, fingerprint), of_source in rows.groupby(["source", "fingerprint"], sort=False)
    )

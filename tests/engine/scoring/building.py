"""Small studies for the scoring tests. An answer is one letter, and "." is no row."""

import numpy as np
import pandas as pd

from models_engine.scoring import Dataset, read_predictions, read_responses, score


def responses(*people, truth=None, **by_item):
    """`responses("aab", "abb", truth="aaa")` is two people on three items. Other columns are given by item."""
    columns = by_item | ({"truth": truth} if truth else {})

    def cell(name, cells, item, items):
        is_for_all = len(cells) != items or (name == "format" and isinstance(cells, str))
        return cells if is_for_all else cells[item]

    return pd.DataFrame(
        {"participant": f"p{person:03}", "item": f"i{item:03}", "answer": answer}
        | {name: cell(name, cells, item, len(answers)) for name, cells in columns.items()}
        for person, answers in enumerate(people)
        for item, answer in enumerate(answers)
        if answer != "."
    ).astype(str)


def predictions(**models):
    """For each item, an answer or a dict of probabilities."""
    rows = [
        (model, f"i{item:03}", answer, probability)
        for model, answers in models.items()
        for item, given in enumerate(answers)
        if given != "."
        for answer, probability in (given if isinstance(given, dict) else {given: 1}).items()
    ]
    return pd.DataFrame(rows, columns=["model", "item", "answer", "probability"]).astype(str)


def report_of(people, models=None, resamples=200, **settings):
    models = predictions() if models is None else models
    return score(Dataset.from_frames(people, models), resamples=resamples, **settings)


def group_of(people, models=None, **settings):
    (group,) = report_of(people, models, **settings).groups
    return group


def dataset_from_text(people, models, columns=None):
    return Dataset.from_frames(
        read_responses(people.encode(), "people.csv", columns),
        read_predictions(models.encode(), "models.csv"),
    )


def random_answers(seed, people, items, missing=0.0):
    """Rows of a, b and c, where items differ in how often they get "a"."""
    rng = np.random.default_rng(seed)
    right = rng.random((people, items)) < rng.uniform(0.2, 0.9, items)
    answers = np.where(right, "a", rng.choice(["b", "c"], right.shape))
    return ["".join(row) for row in np.where(rng.random(right.shape) < missing, ".", answers)]


def measures_in(document):
    """Every measure in a report's JSON."""
    if isinstance(document, dict) and "value" in document:
        yield document
    elif isinstance(document, dict | list):
        for part in document.values() if isinstance(document, dict) else document:
            yield from measures_in(part)

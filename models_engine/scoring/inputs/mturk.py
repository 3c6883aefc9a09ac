"""Mechanical Turk's batch results as a responses table."""

from collections.abc import Collection

import pandas as pd

from models_engine.errors import InputError
from models_engine.scoring.inputs.responses import OPTIONAL, REQUIRED
from models_engine.tables import source

SIGNATURE = ("hitid", "workerid", "assignmentid", "assignmentstatus")


def is_batch(names: Collection[str]) -> bool:
    """By the file's own names for its columns."""
    return any(name in names for name in SIGNATURE) and any(
        name.startswith(("input.", "answer.")) for name in names
    )


def batch_as_responses(table: pd.DataFrame, mapped: Collection[str]) -> pd.DataFrame:
    """A worker is a participant, `Input.x` is the column x, and each `Answer.x` is a question."""
    inputs, answers = _prefixed(table, "input."), _prefixed(table, "answer.")
    columns = inputs | {
        column: table[column] for column in (*REQUIRED, *OPTIONAL, *mapped) if column in table
    }
    if "workerid" in table:
        columns.setdefault("participant", table["workerid"])
    if "assignmentstatus" in table:
        rejected = table["assignmentstatus"].str.casefold() == "rejected"
        columns.setdefault("excluded", rejected.map({True: "1", False: "0"}))
    if "item" not in columns:
        unclaimed = [name for name in inputs if name not in (*REQUIRED, *OPTIONAL)]
        if len(unclaimed) == 1:
            columns["item"] = columns.pop(unclaimed[0])
        elif "hitid" in table:
            columns["item"] = table["hitid"]

    if "answer" in table:
        asked: list[dict[str, object]] = [{}]
    elif "answer" in answers or len(answers) == 1:
        asked = [{"answer": answers.get("answer", next(iter(answers.values())))}]
    elif answers:
        asked = [{"question": question, "answer": cells} for question, cells in answers.items()]
        if "truth" in columns:
            raise InputError(
                f"{source(table)} has one truth column and several Answer columns. "
                f"Say which to score, as in answer=Answer.{next(iter(answers))}."
            )
    else:
        raise InputError(f"{source(table)} looks like a Mechanical Turk batch, but has no Answer column.")
    responses = pd.concat([pd.DataFrame(columns | each, dtype=object) for each in asked])
    responses.attrs = table.attrs
    return responses


def _prefixed(table: pd.DataFrame, prefix: str) -> dict[str, pd.Series]:
    return {column.removeprefix(prefix): table[column] for column in table if column.startswith(prefix)}

"""Answers that jsPsych's surveys and Mechanical Turk's forms pack into one cell, as JSON."""

import json
from typing import Any

import pandas as pd

from models_engine.scoring.inputs.columns import read_json
from models_engine.tables import fault

NONE_TICKED = "[]"


def unpack_json_answers(table: pd.DataFrame, format: str = "") -> pd.DataFrame:
    """Each key of an object is a question. A key that never has another beside it is just the answer.

    `format` is that of the rows that state none.
    """
    objects = {cell: parsed for cell in table["answer"].unique() if (parsed := _as_object(cell)) is not None}
    is_packed = (table["answer"].isin(list(objects)) & (table.get("format", "") == "")).to_numpy()
    if not is_packed.any():
        return table
    questions = {key for parsed in objects.values() if len(parsed) > 1 for key in parsed}
    table = table.assign(**{column: table.get(column, "") for column in ("question", "format", "truth")})
    rows, names, none_ticked, select_all = [], [], [], set()
    packed = table[is_packed]
    for place, row in enumerate(packed.to_dict("records")):
        truths = _as_object(row["truth"])
        for key, value in (objects[row["answer"]] or {"": None}).items():
            if key in questions and row["truth"] and truths is None:
                cause = "there is one truth for several questions. Write it as a JSON object with their keys."
                raise fault(packed, place, cause)
            question = " ".join(filter(None, [row["question"], key])) if key in questions else row["question"]
            truth = row["truth"] if truths is None else _as_text(truths.get(key))
            rows.append(row | {"question": question, "answer": _as_text(value), "truth": truth})
            names.append(packed.index[place])
            none_ticked.append(_ticked(value) == [])
            if len(_ticked(value) or ()) > 1:
                select_all.add(question)
    unpacked = pd.DataFrame(rows, index=names, dtype=object)
    is_select_all = unpacked["question"].isin(select_all).to_numpy() | (format == "multiple")
    unpacked.loc[is_select_all, "format"] = "multiple"
    # To tick nothing answers a select-all question, but skips any other.
    unpacked.loc[is_select_all & none_ticked, "answer"] = NONE_TICKED
    joined = pd.concat([table[~is_packed], unpacked]).sort_index(kind="stable")
    joined.attrs = table.attrs
    return joined


def _as_object(cell: str) -> dict[str, Any] | None:
    value = read_json(cell) if cell.startswith(("{", "[")) else None
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    return value if isinstance(value, dict) else None


def _ticked(value: Any) -> list[str] | None:
    """From a list of options, or from a flag for each, as radio buttons and checkboxes are sent."""
    if isinstance(value, dict) and all(isinstance(flag, bool) for flag in value.values()):
        return [option for option, flag in value.items() if flag]
    if isinstance(value, list) and all(isinstance(option, str) for option in value):
        return value
    return None


def _as_text(value: Any) -> str:
    if (ticked := _ticked(value)) is not None:
        return "|".join(ticked)
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

"""Reads two kinds of table: the legends that rescuers were using, and the events of a game with no ASIST log."""

from collections import defaultdict
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import pandas as pd

from models_engine.errors import InputError
from models_engine.tables import column_name, fault, numbers
from models_engine.tables.time_column import seconds
from models_engine.tables.upload import Upload
from models_engine.usar.mission import (
    MARKERS,
    Belief,
    Event,
    EventKind,
    Legend,
    Mission,
    Player,
    Score,
    Sighting,
    Track,
)
from models_engine.usar.reading.columns import find_column, read_frame, says_simulated, with_columns
from models_engine.usar.reading.maps import MAX_COORDINATE, cell_at
from models_engine.usar.reading.result import trial_name

COLUMNS = ("callsign", "start_s", "end_s", "legend")
SPELLINGS: dict[str, Legend] = {"a": "A", "a_anne": "A", "b": "B", "b_sally": "B", "other": "other"}


def read_beliefs(table: Upload, mission: Mission) -> tuple[Belief, ...]:
    """Return the beliefs that the table gives for this mission's trial."""
    frame = with_columns(read_frame(table, [*COLUMNS, "trial"]), COLUMNS)
    rows = rows_of_trial(frame, mission.trial)
    if rows.empty:
        raise InputError(f"{table.name} has no row for the trial {mission.trial or '(not named)'}.")
    if says_simulated(rows) and not mission.simulated:
        raise InputError(
            f"{table.name} is marked simulated, and the mission is not. Give their files together."
        )
    return beliefs_in(rows, mission)


def trials_in(frame: pd.DataFrame) -> pd.Series:
    """Return each row's trial, in lower case. All are empty if the table names none."""
    column = find_column(frame, "trial")
    if column is None:
        return pd.Series("", index=frame.index)
    trials = frame[column].map(lambda text: trial_name(text).casefold())
    if (trials == "").any() and (trials != "").any():
        raise fault(frame, (trials == "").argmax(), "the trial is empty. Name it in every row, or in none.")
    return trials


def rows_of_trial(frame: pd.DataFrame, trial: str) -> pd.DataFrame:
    """Return the rows of this trial. If either side has no name, a table of one trial is taken to be it."""
    trials = trials_in(frame)
    if trials.nunique() == 1 and "" in (trial, trials.iloc[0]):
        return frame
    return frame[trials == trial.casefold()]


def beliefs_in(frame: pd.DataFrame, mission: Mission) -> tuple[Belief, ...]:
    frame = with_columns(frame, COLUMNS)
    callsigns = {callsign.casefold(): callsign for callsign in mission.callsigns}
    starts_s, ends_s = seconds(frame, "start_s"), seconds(frame, "end_s")
    rows = []
    for position, (name, legend) in enumerate(zip(frame["callsign"], frame["legend"], strict=True)):
        start_s, end_s = float(starts_s[position]), float(ends_s[position])
        if name.casefold() not in callsigns:
            raise fault(
                frame, position, f"{name!r} is not one of the rescuers: {', '.join(mission.callsigns)}."
            )
        if legend.casefold() not in SPELLINGS:
            raise fault(frame, position, f"the legend must be A, B or other, not {legend!r}.")
        if end_s <= start_s:
            raise fault(frame, position, "end_s must be after start_s.")
        if start_s > mission.duration_s:
            raise fault(frame, position, f"it starts after the mission's end, at {mission.duration_s:g} s.")
        rows.append(
            (Belief(callsigns[name.casefold()], start_s, end_s, SPELLINGS[legend.casefold()]), position)
        )
    rows.sort()
    for (earlier, first), (later, second) in pairwise(rows):
        if earlier.callsign == later.callsign and later.start_s < earlier.end_s:
            raise fault(
                frame, second, f"it overlaps row {frame.index[first]}, which is {later.callsign}'s too."
            )
    return tuple(belief for belief, _ in rows)


VICTIMS = ("regular", "critical")
VALUES: dict[str, tuple[str, ...] | None] = {
    "position": None,
    "see_victim": (*VICTIMS, "rescued"),
    "see_marker": MARKERS,
    "see_rubble": None,
    "place_marker": MARKERS,
    "remove_marker": MARKERS,
    "rescue": VICTIMS,
    "pick_up": VICTIMS,
    "put_down": VICTIMS,
    "clear_rubble": None,
    "role": None,
    "score": None,
    "legend": ("a", "b"),
    "map": None,
    "end": None,
}
"""The values that each event allows, or None if they are not a fixed few."""
OF_THE_TEAM = ("score", "end")


def read_events(frame: pd.DataFrame) -> list[Mission]:
    """Return a mission for each trial in a table of events."""
    frame = with_columns(
        frame, ["time_s", "callsign", "event"], ["value", "x", "z", "end_s", "owner", "trial", "team"]
    )
    frame = frame.assign(event=frame["event"].map(column_name), trial=frame["trial"].map(trial_name))
    frame = frame.assign(
        time_s=seconds(frame, "time_s"),
        end_s=seconds(frame, "end_s", required=False),
        amount=numbers(frame, "value", thousands=False),
        x=_coordinates(frame, "x"),
        z=_coordinates(frame, "z"),
    )
    for position, row in enumerate(frame.itertuples()):
        if problem := _problem(row):
            raise fault(frame, position, problem)
    if frame["trial"].nunique() > 1 and (frame["trial"] == "").any():
        raise fault(
            frame, (frame["trial"] == "").argmax(), "the trial is empty. Name it in every row, or in none."
        )
    return [_mission(rows, says_simulated(rows)) for _, rows in frame.groupby(frame["trial"].str.casefold())]


def _coordinates(frame: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(frame, column)
    bad = ~(np.abs(values) < MAX_COORDINATE / 2) & (frame[column] != "").to_numpy()
    if bad.any():
        raise fault(
            frame, bad.argmax(), f"{column} must be a number, not {frame[column].iloc[bad.argmax()]!r}."
        )
    return values


def _value(row: Any) -> str:
    """Return an event's value in lower case, with a number such as a spreadsheet's 2.0 written as 2."""
    return str(int(row.amount)) if row.amount.is_integer() else row.value.casefold()


def _problem(row: Any) -> str | None:
    if row.event not in VALUES:
        return f"{row.event!r} is not an event. The events are {', '.join(VALUES)}."
    allowed = VALUES[row.event]
    if allowed and _value(row) not in allowed:
        return f"the value of {row.event} must be one of {', '.join(allowed)}, not {row.value!r}."
    if not row.callsign and row.event not in OF_THE_TEAM:
        return "the callsign is empty."
    if np.isnan(row.x) != np.isnan(row.z) or (row.event == "position" and np.isnan(row.x)):
        return "a place needs both x and z."
    if row.event == "score" and not row.amount.is_integer():
        return f"a score must be a whole number, not {row.value!r}."
    if row.event == "position" and row.value and np.isnan(row.amount):
        return f"the value of a position is its yaw in degrees, not {row.value!r}."
    return "end_s is before time_s." if row.end_s < row.time_s else None


def _mission(rows: pd.DataFrame, simulated: bool) -> Mission:
    teams = rows["team"].str.casefold()
    other = (teams != "") & (teams != next(filter(None, teams), ""))
    if other.any():
        raise fault(
            rows,
            other.argmax(),
            "a second team in one trial. Give each mission its own name, in a trial column.",
        )
    end_s = rows["time_s"][rows["event"] == "end"].min()
    late = rows["time_s"] > end_s
    if late.any():
        raise fault(rows, late.argmax(), f"it comes after the mission's end, at {end_s:g} s.")
    duration_s = np.nanmax(rows[["time_s", "end_s"]].to_numpy()) if np.isnan(end_s) else end_s
    players: dict[str, Player] = {}
    positions: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    sightings, events, scores = [], [], []
    for row in rows.sort_values("time_s", kind="stable").itertuples():
        if row.event == "score":
            scores.append(Score(row.time_s, int(row.amount)))
        if row.event in OF_THE_TEAM:
            continue
        key, value = row.callsign.casefold(), _value(row)
        callsign = players.setdefault(key, Player(row.callsign)).callsign
        cell = None if np.isnan(row.x) else cell_at(row.x, row.z)
        if row.event == "position":
            positions[callsign].append((row.time_s, row.x, row.z, np.nan_to_num(row.amount)))
        elif row.event in get_args(EventKind):
            events.append(
                Event(row.time_s, callsign, row.event, "" if row.event == "clear_rubble" else value, cell)
            )
        elif row.event.startswith("see_"):
            thing: Any = value if row.event == "see_victim" else row.event.removeprefix("see_")
            end_s = row.time_s if np.isnan(row.end_s) else min(row.end_s, duration_s)
            marker = value if thing == "marker" else ""
            sightings.append(Sighting(row.time_s, end_s, callsign, thing, cell, marker, row.owner.casefold()))
        elif row.event == "legend":
            players[key] = players[key]._replace(legend="A" if value == "a" else "B")
        else:
            players[key] = players[key]._replace(map=row.value or None)
    return Mission(
        trial=rows["trial"].iloc[0],
        team=next(filter(None, rows["team"]), ""),
        simulated=simulated,
        duration_s=duration_s,
        players=tuple(players.values()),
        tracks={callsign: Track.of(samples) for callsign, samples in positions.items()},
        sightings=tuple(
            seen._replace(owner=players.get(seen.owner, Player("")).callsign) for seen in sightings
        ),
        events=tuple(events),
        scores=tuple(scores),
    )

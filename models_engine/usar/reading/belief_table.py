"""Tables of the legend that each rescuer was using, as people coded it or as the simulator knew it."""

from itertools import pairwise

import pandas as pd

from models_engine.errors import InputError
from models_engine.media.video.times import seconds
from models_engine.tables import fault
from models_engine.upload import Upload
from models_engine.usar.columns import find_column, read_frame, says_simulated, with_columns
from models_engine.usar.mission import Belief, Legend, Mission
from models_engine.usar.reading.result import trial_name

COLUMNS = ("callsign", "start_s", "end_s", "legend")
SPELLINGS: dict[str, Legend] = {"a": "A", "a_anne": "A", "b": "B", "b_sally": "B", "other": "other"}


def read_beliefs(table: Upload, mission: Mission) -> tuple[Belief, ...]:
    """The rows of this mission's trial."""
    frame = with_columns(read_frame(table, [*COLUMNS, "trial"]), COLUMNS)
    if (rows := rows_of_trial(frame, mission.trial)).empty:
        raise InputError(f"{table.name} has no row for the trial {mission.trial or '(not named)'}.")
    if says_simulated(rows) and not mission.simulated:
        raise InputError(
            f"{table.name} is marked simulated, and the mission is not. Give their files together."
        )
    return beliefs_in(rows, mission)


def trials_in(frame: pd.DataFrame) -> pd.Series:
    """Each row's trial, in lower case. Empty where the table names none."""
    column = find_column(frame, "trial")
    if column is None:
        return pd.Series("", index=frame.index)
    trials = frame[column].map(lambda text: trial_name(text).casefold())
    if (trials == "").any() and (trials != "").any():
        raise fault(frame, (trials == "").argmax(), "the trial is empty. Name it in every row, or in none.")
    return trials


def rows_of_trial(frame: pd.DataFrame, trial: str) -> pd.DataFrame:
    """Where either the table or the mission names no trial, a table of one trial is taken to be the mission's."""
    trials = trials_in(frame)
    return (
        frame
        if trials.nunique() == 1 and "" in (trial, trials.iloc[0])
        else frame[trials == trial.casefold()]
    )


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

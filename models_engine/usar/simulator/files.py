"""A simulated mission as the files that a real one would come in."""

import re
from collections.abc import Sequence
from random import Random

import pandas as pd

from models_engine.errors import InputError
from models_engine.progress import Progress, stages, unwatched
from models_engine.tables.upload import Upload
from models_engine.usar.building import OUTSIDE
from models_engine.usar.reading.file_types import sort_files
from models_engine.usar.reading.missions import read_mission
from models_engine.usar.reading.result import Reading
from models_engine.usar.simulator.asist_log import log_bytes
from models_engine.usar.simulator.options import Phrasings, SimulationOptions
from models_engine.usar.simulator.simulation import Setting, Simulation, simulate


def simulate_mission(
    options: SimulationOptions, building_files: Sequence[Upload] = (), progress: Progress = unwatched
) -> dict[str, bytes]:
    """Simulate a mission, and return its log, true beliefs and labelled speech, keyed by file name."""
    running, writing = stages(progress, 3, 1)
    simulation = simulate(options, read_setting(building_files), running)
    beliefs = pd.DataFrame(simulation.beliefs()).assign(simulated=1)
    beliefs.insert(0, "trial", simulation.options.trial)
    stem = f"Simulated_Trial-{simulation.options.trial}_Team-{simulation.options.team}"
    files = {
        f"{stem}.metadata": log_bytes(simulation),
        f"{stem}_beliefs.csv": _csv(beliefs),
        f"{stem}_utterances.csv": _csv(_speech(simulation)),
    }
    writing(1, 1)
    return files


def team_seeds(purpose: str, seed: int, teams: int) -> list[int]:
    """Return a seed for each team that a model trains on. They are too large to clash with seeds that people
    type.
    """
    return [Random(f"{purpose} {seed} {team}").randrange(10**9, 10**10) for team in range(teams)]


def simulated_reading(options: SimulationOptions, progress: Progress = unwatched) -> Reading:
    """Simulate a mission, and read it and its beliefs back with the reader of real logs."""
    simulating, reading = stages(progress, 4, 1)
    files = simulate_mission(options, (), simulating)
    return read_mission(
        [Upload(data, name) for name, data in files.items() if "utterances" not in name], reading
    )


def simulated_speech(seeds: Sequence[int], phrasings: Phrasings, progress: Progress = unwatched) -> Upload:
    """Return a table of labelled utterances, spoken by one simulated team for each seed."""
    teams = [
        _speech(simulate(SimulationOptions(seed=seed, phrasings=phrasings, rate_hz=2), None, report))
        for seed, report in zip(seeds, stages(progress, *[1] * len(seeds)), strict=True)
    ]
    return Upload(_csv(pd.concat(teams)), f"simulated speech, {phrasings} phrasings")


def read_setting(files: Sequence[Upload]) -> Setting | None:
    if not files:
        return None
    found = sort_files(files)
    others = (found.logs, found.events, found.speech, found.captions, found.beliefs)
    if any(others) or not found.semantic_maps:
        raise InputError(
            "A building is a semantic map, with perhaps a block map and tables of victims and rubble."
        )
    saturn = re.search(r"Saturn[AB]", " ".join(file.name for file in reversed(files)))
    setting = Setting(saturn[0] if saturn else "Map", found.building(), **found.contents())
    cells = [*(victim.cell for victim in setting.victims), *setting.rubble]
    stray = [cell for cell in cells if setting.building and setting.building.at(*cell) == OUTSIDE]
    if stray:
        raise InputError(f"A victim or rubble at x {stray[0][0]}, z {stray[0][1]} lies outside the building.")
    return setting


def _speech(simulation: Simulation) -> pd.DataFrame:
    rows = [
        (
            simulation.options.team,
            simulation.options.trial,
            *said.utterance,
            said.marker_related,
            said.topic == "map",
            said.topic == "legend",
            True,
        )
        for said in simulation.team.radio.heard
    ]
    flags = ["marker_related", "map_related", "legend_talk", "simulated"]
    frame = pd.DataFrame(rows, columns=["team", "trial", "start_s", "end_s", "callsign", "text", *flags])
    return frame.astype(dict.fromkeys(flags, int))


def _csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False, lineterminator="\n").encode()

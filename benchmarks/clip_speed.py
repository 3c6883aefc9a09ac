"""How much faster than it plays a clip is made, and whether memory grows with its length.

    python benchmarks/clip_speed.py

Each case runs in a process of its own, so that its peak memory is its own. The mini-map's times include taking the
evidence, drawing and encoding. It exits with 1 if a mini-map is under 10 times as fast as it plays, or if a clip
eight times as long takes over a fifth more memory.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from multiprocessing import get_context
from pathlib import Path

from models_engine import usar
from models_engine.media.video.clip import Source, Stretch
from models_engine.media.video.compositor import Recording
from models_engine.media.video.encoder import write_mp4
from models_engine.media.video.probe import probe
from models_engine.usar.minimap.frames import Minimap
from models_engine.usar.simulator.files import simulated_reading
from models_engine.usar.video_study.rendering import render_clip
from models_engine.usar.video_study.segments import Pacing
from models_engine.usar.video_study.stimuli import MissionClip

LEAST_SPEED, MOST_GROWTH = 10, 1.2
CUT_S, FILM_S, FILM_FPS = 840, 16, 30
NAME, HEIGHT_PX = "0" * 64, Pacing().height_px
CASES = {
    # name: (view, whether it is cut from the recording, the shorter clip's seconds)
    "mini-map, team": ("", False, 24),
    "mini-map, one rescuer": ("Red", False, 24),
    "recording, 1024x512 at 30 fps": ("", True, FILM_S // 8),
}


def prepare(folder: Path) -> None:
    """A simulated mission, and its mini-map at a screen recording's frame rate."""
    mission = simulated_reading(usar.SimulationOptions(seed=0)).mission
    (folder / "mission").write_bytes(usar.mission_bytes(mission))
    minimap = Minimap(usar.evidence(mission, CUT_S), "", HEIGHT_PX)
    moments = ((minimap.at(CUT_S - FILM_S + frame / FILM_FPS), None) for frame in range(FILM_S * FILM_FPS))
    write_mp4(folder / "film.mp4", moments, minimap.size, Fraction(FILM_FPS), has_sound=False, is_drawn=True)


def measure(folder: Path, view: str, is_filmed: bool, length_s: float) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    mission, film = usar.load_mission((folder / "mission").read_bytes()), folder / "film.mp4"
    clip = MissionClip(
        mission=NAME,
        view=view,
        height_px=HEIGHT_PX,
        length_s=mission.duration_s,
        stretches=(Stretch(start_s=CUT_S - length_s, end_s=CUT_S),),
        sources=((Source(recording=NAME, offset_s=FILM_S - CUT_S),) if is_filmed else ()),
        minimap=not is_filmed,
    )
    recordings = {NAME: Recording(film, film.name, probe(film, film.name))} if is_filmed else {}
    started, used = time.perf_counter(), time.process_time()
    render_clip(clip, recordings, lambda _: mission, folder / "clip.mp4")
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    return time.perf_counter() - started, time.process_time() - used, peak_mb


def main() -> int:
    missed = False
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        pool.submit(prepare, Path(name)).result()
        for case, (view, is_filmed, short_s) in CASES.items():
            peaks_mb = []
            for length_s in (short_s, 8 * short_s):
                wall_s, cpu_s, peak_mb = pool.submit(measure, Path(name), view, is_filmed, length_s).result()
                print(
                    f"{case}, {length_s} s: {length_s / wall_s:.1f} times as fast as it plays "
                    f"({length_s / cpu_s:.1f} by CPU time), peak {peak_mb:.0f} MB",
                    flush=True,
                )
                peaks_mb.append(peak_mb)
                missed |= not is_filmed and length_s / wall_s < LEAST_SPEED
            missed |= peaks_mb[1] > MOST_GROWTH * peaks_mb[0]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

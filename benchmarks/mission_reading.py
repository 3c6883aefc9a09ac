"""Reading a 100 MB mission log, against a bare json.loads loop over the same file.

    python benchmarks/mission_reading.py [LOG]

With no log it simulates one at 30 frames a second, on which the reader can skip nothing, and pads its fields of
view to 100 MB with doors. Each figure is the best of three runs, in CPU time, in a process of its own.
It exits with 1 if reading takes over twice as long as the loop, or needs 400 MB.
"""

import json
import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

from models_engine import usar

TARGET_BYTES, MAX_RATIO, MAX_MEGABYTES = 100_000_000, 2, 400
DOOR = b'{"location":[-2091,61,42],"type":"wooden_door","number_pixels":312,"bounding_box":{"x":[5,40],"y":[9,80]}}'


def write_log(path: Path) -> None:
    lines = next(iter(usar.simulate_mission(usar.SimulationOptions(rate_hz=30)).values())).splitlines(True)
    missing = TARGET_BYTES - sum(map(len, lines))
    views = [number for number, line in enumerate(lines) if b'"blocks":[' in line]
    for step in range(max(0, missing) // len(DOOR)):
        number = views[step % len(views)]
        lines[number] = lines[number].replace(b'"blocks":[', b'"blocks":[' + DOOR + b",").replace(b",]", b"]")
    path.write_bytes(b"".join(lines))


def measure(path: Path, bare: bool) -> tuple[float, float]:
    """Seconds, and the process's peak megabytes (Linux)."""
    started = time.process_time()
    if bare:
        with path.open(encoding="utf-8") as file:
            for line in file:
                json.loads(line)
    else:
        usar.read_mission([usar.Upload.at(path)])
    seconds = time.process_time() - started
    return seconds, int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def main() -> int:
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        path = Path(sys.argv[1]) if sys.argv[1:] else Path(folder, "simulated.metadata")
        if not sys.argv[1:]:
            pool.apply(write_log, (path,))
        runs = [pool.apply(measure, (path, bare)) for _ in range(3) for bare in (True, False)]
        (bare_s, _), (ours_s, _), megabytes = (
            min(runs[::2]),
            min(runs[1::2]),
            max(peak for _, peak in runs[1::2]),
        )
        print(f"{path.stat().st_size / 1e6:.0f} MB: json.loads {bare_s:.2f} s, read_mission {ours_s:.2f} s")
    print(f"{ours_s / bare_s:.2f} times as long, with a peak of {megabytes:.0f} MB")
    return int(ours_s > MAX_RATIO * bare_s or megabytes >= MAX_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())

"""Loading a study folder of 100 pictures, and one of 1,000: `python benchmarks/folder_loading.py`."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.temporary_site import temporary_site


def write_folder(folder: Path, pictures: int) -> None:
    rng = np.random.default_rng(pictures)
    for number in range(pictures):
        noise = Image.fromarray(rng.integers(256, size=(30, 40, 3), dtype=np.uint8))
        noise.resize((800, 600)).save(folder / f"{number}.jpg")
    rows = (f"t{number},{number}.jpg,What is it?,cat|dog\n" for number in range(pictures))
    (folder / "trials.csv").write_text("trial,stimulus,prompt,options\n" + "".join(rows))


def main() -> None:
    times_s = {}
    with temporary_site() as site:
        site.add_login("ada")
        for pictures in (1, 100, 1000):
            with tempfile.TemporaryDirectory() as folder:
                write_folder(Path(folder), pictures)
                started = time.perf_counter()
                site.run("study", "new", f"s{pictures}", "--preset", "folder", "--files", folder)
                times_s[pictures] = time.perf_counter() - started
            print(f"{pictures:,} pictures: {times_s[pictures]:.1f} s", flush=True)
    start_s = times_s[1]
    print(
        f"1,000 take {times_s[1000] / times_s[100]:.1f} times as long as 100; "
        f"{(times_s[1000] - start_s) / (times_s[100] - start_s):.1f} without the command's start"
    )


if __name__ == "__main__":
    main()

"""Installs Onlooker into .venv, and runs the demo. It needs nothing but Python.

    python scripts/start.py [--port 8000] [--extras neural] [--install]

The neural models' libraries are large, so they are installed while the demo already runs.
"""

# An old Python must get as far as the message that it is too old.
from __future__ import annotations

import argparse
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
# Most installed modules are never imported, and compiling them all takes longer than the download.
PIP = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "-c", "constraints.txt"]
DEMO_NETWORKS = {
    "gridworld-demo": ["tomnet"],
    "false-belief-demo": ["tomnet"],
    "rescue-demo": ["gru", "team-gru", "split-gru"],
}

# By system and processor: the newest Python 3 and the oldest macOS or glibc that the libraries have wheels for.
SYSTEMS = {
    ("Linux", "x86_64"): (14, (2, 28)),
    ("Linux", "aarch64"): (14, (2, 28)),
    ("Darwin", "arm64"): (14, (13,)),
    ("Darwin", "x86_64"): (13, (13,)),
    ("Windows", "AMD64"): (14, ()),
}
OLDEST_PYTHON = 11
WITHOUT_TORCH = ("Darwin", "x86_64")


def obstacle(system: tuple[str, str], release: str, python: tuple[int, int]) -> str:
    """Return the reason why Onlooker cannot be installed, if any. `release` is that of macOS or of glibc."""
    if system not in SYSTEMS:
        return f"Onlooker's libraries are not built for {system[0]} on {system[1]}. On Windows, use an x64 Python."
    newest, oldest_release = SYSTEMS[system]
    if not (3, OLDEST_PYTHON) <= python <= (3, newest):
        return (
            f"Onlooker needs Python 3.{OLDEST_PYTHON} to 3.{newest} here, and this is {python[0]}.{python[1]}. "
            f"Install one of those and name it, as in: make run PYTHON=python3.{newest}"
        )
    if tuple(int(part) for part in release.split(".") if part.isdecimal()) < oldest_release:
        name = "macOS" if system[0] == "Darwin" else "glibc"
        return f"Onlooker needs {name} {'.'.join(map(str, oldest_release))} or later, and this has {release or 'none'}."
    return ""


def is_installed(part: str) -> bool:
    stamp = VENV / f"installed-{part}"
    sources = (ROOT / name for name in ("pyproject.toml", "constraints.txt"))
    return stamp.exists() and all(stamp.stat().st_mtime >= source.stat().st_mtime for source in sources)


def install_app() -> None:
    if not Path(PYTHON).exists() and subprocess.call([sys.executable, "-m", "venv", str(VENV)]):
        shutil.rmtree(VENV, ignore_errors=True)
        sys.exit("No virtual environment could be made. On Debian or Ubuntu, install python3-venv.")
    if not is_installed("app"):
        if subprocess.call([*PIP, "-e", "."], cwd=ROOT):
            sys.exit("The install failed. Pip's own messages are above.")
        (VENV / "installed-app").touch()


def install_extra(extra: str, *options: str) -> subprocess.Popen[bytes]:
    """Start installing only the libraries of the extra, since Onlooker itself may be running."""
    import tomllib

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return subprocess.Popen([*PIP, *options, *project["optional-dependencies"][extra]], cwd=ROOT)


def add_networks(installing: subprocess.Popen[bytes], demo: subprocess.Popen[bytes]) -> None:
    if installing.wait():
        if demo.poll() is None:
            print("The neural models were not installed. The next start tries again.", flush=True)
        return
    (VENV / "installed-neural").touch()
    for slug, models in DEMO_NETWORKS.items():
        for model in models:
            # It is refused if the study has the model already, or is not ready and will get it then.
            subprocess.run(
                [PYTHON, "manage.py", "study", "add-model", slug, model], cwd=ROOT, capture_output=True
            )
    print("The neural models are installed, and ready to use.", flush=True)


def run_demo(port: str, with_networks: bool) -> int:
    installing = None
    with tempfile.TemporaryDirectory() as scratch:
        ready = Path(scratch, "ready")
        demo = subprocess.Popen(
            [PYTHON, "manage.py", "demo", "--port", port, "--ready-file", ready], cwd=ROOT
        )
        # Ctrl-C reaches the demo itself, which stops in good order.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: demo.terminate())
        while demo.poll() is None and not ready.exists():
            time.sleep(0.1)
        if with_networks and ready.exists():
            print(
                "Meanwhile, torch is being installed for the neural models: about 5 GB on Linux.", flush=True
            )
            installing = install_extra("neural", "--quiet")
            threading.Thread(target=add_networks, args=(installing, demo), daemon=True).start()
        status = demo.wait()
    if installing:
        installing.terminate()
    return status


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", default="8000")
    parser.add_argument(
        "--extras",
        nargs="?",
        const="",
        default="neural",
        choices=["neural", ""],
        help="alone, leaves torch out",
    )
    parser.add_argument("--install", action="store_true", help="install everything, and run nothing")
    parser.add_argument("--check", action="store_true", help="only say whether this system will do")
    arguments = parser.parse_args()
    system = platform.system(), platform.machine()
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    if not Path(PYTHON).exists() and (reason := obstacle(system, release, sys.version_info[:2])):
        sys.exit(reason)
    if arguments.check:
        return 0
    if arguments.extras and system == WITHOUT_TORCH:
        print("Torch is no longer built for Intel Macs, so BERT, the GRUs and ToMnet are left out.")
    install_app()
    with_networks = bool(arguments.extras) and system != WITHOUT_TORCH and not is_installed("neural")
    if not arguments.install:
        return run_demo(arguments.port, with_networks)
    if with_networks:
        if status := install_extra("neural").wait():
            return status
        (VENV / "installed-neural").touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
